package config

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/docker/go-units"
)

// ParseAddress returns text as HOST:PORT, adding the default port to a bare host.
func ParseAddress(text, defaultPort string) (string, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), defaultPort
		if _, notNumber := strconv.Atoi(host); host == "" || notNumber == nil || strings.Contains(host, ":") && net.ParseIP(host) == nil {
			return "", errors.New("want HOST:PORT, such as 127.0.0.1:" + defaultPort)
		}
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.ContainsAny(host, " \t/,") {
		return "", errors.New("want HOST:PORT with a port from 0 to 65535, such as 127.0.0.1:" + defaultPort)
	}
	return net.JoinHostPort(host, port), nil
}

func dialable(addr string) bool {
	host, port, _ := net.SplitHostPort(addr) // it has been parsed
	return host != "" && port != "0" && !net.ParseIP(host).IsUnspecified()
}

type address struct {
	value       *string
	defaultPort string
}

func (a address) Type() string   { return "host:port" }
func (a address) String() string { return *a.value }

func (a address) Set(text string) (err error) {
	*a.value, err = ParseAddress(text, a.defaultPort)
	return err
}

type addresses struct{ values *[]string }

func (a addresses) Type() string   { return "peers" }
func (a addresses) String() string { return strings.Join(*a.values, ",") }

func (a addresses) Set(text string) error {
	for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' }) {
		addr, err := ParseAddress(part, PeerPort)
		if err == nil && !dialable(addr) {
			err = errors.New("want a host and port that can be dialled")
		}
		if err != nil {
			return fmt.Errorf("%q: %w", part, err)
		}
		*a.values = append(*a.values, addr)
	}
	return nil
}

type count struct {
	value       *int
	least, most int
}

func (c count) Type() string   { return "n" }
func (c count) String() string { return strconv.Itoa(*c.value) }

func (c count) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < c.least || n > c.most {
		return fmt.Errorf("want a number from %d to %d", c.least, c.most)
	}
	*c.value = n
	return nil
}

// size counts in powers of 1024 however the unit is spelt, as Redis's "mb" does.
type size struct{ value *int64 }

func (s size) Type() string   { return "size" }
func (s size) String() string { return strconv.FormatInt(*s.value, 10) }

func (s size) Set(text string) error {
	n, err := units.RAMInBytes(strings.TrimSpace(text))
	if err != nil || n < 0 || n > 1<<50 {
		return errors.New("want a size such as 512mb or 4GiB")
	}
	*s.value = n
	return nil
}
