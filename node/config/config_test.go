package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func load(t *testing.T, define func(*Config, *pflag.FlagSet), file string, args ...string) (Config, *pflag.FlagSet, error) {
	t.Helper()
	if file != "" {
		path := filepath.Join(t.TempDir(), "quolist.toml")
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv("QUOLIST_CONFIG", path)
	}
	var c Config
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.SetOutput(io.Discard)
	define(&c, f)
	err := f.Parse(args)
	if err == nil {
		err = c.Load(f)
	}
	return c, f, err
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	t.Setenv("QUOLIST_NAME", "variable")
	t.Setenv("QUOLIST_ZONE", "variable")
	t.Setenv("QUOLIST_JOIN", "a, b:1 ,[::1]:2,")
	t.Setenv("QUOLIST_PASSWORD", "hunter2")
	t.Setenv("QUOLIST_PORT", "tcp://set-by-kubernetes")
	file := "name = 'file'\nzone = 'file'\nshards = 8\njoin = ['file']"
	c, f, err := load(t, (*Config).NodeFlags, file, "--name", "flag")
	if err != nil {
		t.Fatal(err)
	}
	if c.Name != "flag" || c.Zone != "variable" || c.Shards != 8 || c.Replicas != 3 || c.BootstrapExpect != 3 ||
		!slices.Equal(c.Join, []string{"a:7379", "b:1", "[::1]:2"}) {
		t.Errorf("got %+v", c)
	}
	if logged := fmt.Sprint(Effective(f)); strings.Contains(logged, "hunter2") || !strings.Contains(logged, "shards 8") {
		t.Errorf("logged %s", logged)
	}
}

func TestBareNodeFoundsAlone(t *testing.T) {
	c, _, err := load(t, (*Config).NodeFlags, "")
	if err != nil || c.BootstrapExpect != 1 || c.MaxMemory <= 0 || c.Listen != "127.0.0.1:6379" {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"512mb": 512 << 20, "512MiB": 512 << 20, "1.5 GB": 3 << 29, "2g": 2 << 30, "1000": 1000, "0": 0} {
		if c, _, err := load(t, (*Config).NodeFlags, "", "--max-memory", text); err != nil || c.MaxMemory != want {
			t.Errorf("%s: got %d, %v", text, c.MaxMemory, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ file, args, variable, want string }{
		{file: "shard = 4", want: `unknown key "shard"`},
		{file: "shards = 'many'", want: `shards: invalid value "many"`},
		{file: "[shards]", want: "shards must be"},
		{file: "shards =", want: "line 1"},
		{variable: "lots", want: `QUOLIST_MAX_MEMORY: invalid value "lots"`},
		{args: "--max-memory=-1", want: "--max-memory"},
		{args: "--shards=0", want: "from 1 to 256"},
		{args: "--listen=6380", want: "HOST:PORT"},
		{args: "--listen=a:99999", want: "HOST:PORT"},
		{args: "--join=redis://a:1", want: "HOST:PORT"},
		{args: "--advertise=0.0.0.0:1", want: "others can dial"},
		{args: "--name=a/b", want: "--name"},
		{args: "--data-dir=", want: "--data-dir"},
		{args: "--log-level=loud", want: "--log-level"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Setenv("QUOLIST_MAX_MEMORY", c.variable)
			if _, _, err := load(t, (*Config).NodeFlags, c.file, strings.Fields(c.args)...); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
	if _, _, err := load(t, (*Config).RouterFlags, ""); err == nil || !strings.Contains(err.Error(), "needs --join") {
		t.Errorf("a router without peers: %v", err)
	}
}
