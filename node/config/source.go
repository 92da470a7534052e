package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/spf13/pflag"
)

const fileFlag = "config"

func settable(name string) bool { return name != "help" && name != "version" }

func variable(name string) string {
	return "QUOLIST_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// Fill sets each flag that the command line left alone from its QUOLIST_*
// variable or, failing that, from the file named by the "config" flag. Unknown
// variables are ignored, because Kubernetes defines some for each Service.
func Fill(f *pflag.FlagSet) error {
	var errs []error
	f.VisitAll(func(flag *pflag.Flag) {
		if value := os.Getenv(variable(flag.Name)); value != "" && settable(flag.Name) {
			errs = append(errs, fill(flag, variable(flag.Name), value))
		}
	})
	if file := f.Lookup(fileFlag); file != nil && file.Value.String() != "" {
		errs = append(errs, fillFromFile(f, file.Value.String()))
	}
	return errors.Join(errs...)
}

func fill(flag *pflag.Flag, source, value string) error {
	if flag.Changed {
		return nil
	}
	flag.Changed = true
	if err := flag.Value.Set(value); err != nil {
		return fmt.Errorf("%s: invalid value %q: %w", source, value, err)
	}
	return nil
}

func fillFromFile(f *pflag.FlagSet, path string) error {
	var values map[string]any
	if _, err := toml.DecodeFile(path, &values); err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok && secretKeys[syntax.LastKey] {
			return errSecretInFile(path, syntax.LastKey) // the parser's error would quote it
		}
		return fmt.Errorf("config file %s: %w", path, err)
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		flag := f.Lookup(key)
		if secretKeys[key] {
			errs = append(errs, errSecretInFile(path, key))
		} else if flag == nil || key == fileFlag || !settable(key) {
			errs = append(errs, fmt.Errorf("%s: unknown key %q; keys are the flag names shown by --help", path, key))
		} else if text, ok := flagText(values[key]); !ok {
			errs = append(errs, fmt.Errorf("%s: %s must be a string, a whole number, true, false or a list of strings", path, key))
		} else {
			errs = append(errs, fill(flag, path+": "+key, text))
		}
	}
	return errors.Join(errs...)
}

// flagText returns a TOML value as it would be written on the command line.
func flagText(value any) (text string, ok bool) {
	switch value := value.(type) {
	case string, int64, bool:
		return fmt.Sprint(value), true
	case []any:
		parts := make([]string, len(value))
		for i, element := range value {
			if parts[i], ok = element.(string); !ok {
				return "", false
			}
		}
		return strings.Join(parts, ","), true
	default:
		return "", false
	}
}

// Effective lists the settings in force as names and values, for a log record.
func Effective(f *pflag.FlagSet) (pairs []any) {
	f.VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if value == "" || !settable(flag.Name) {
			return
		}
		pairs = append(pairs, flag.Name, value)
	})
	return pairs
}
