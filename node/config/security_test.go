package config

import (
	"strings"
	"testing"

	"quolist/test/secure"
)

func TestSecretFiles(t *testing.T) {
	for _, text := range []string{"two words", "two words\n", "two words\r\n", "\uFEFFtwo words \r\n\r\n"} {
		if got, err := Secret("password", secure.File(t, text)); got != "two words" || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "\n", "hunter2\nhunter2", "\xff\xfeh\x00", strings.Repeat("hunter2", 1000)} {
		if _, err := Secret("password", secure.File(t, text)); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	short := secure.File(t, "hunter2")
	for _, c := range []struct{ file, args, want string }{
		{args: "--listen=:6379", want: "need a password"},
		{args: "--listen=[::]:6379", want: "need a password"},
		{args: "--peer-listen=q1.internal", want: "need a secret"},
		{args: "--peer-secret-file=" + short, want: "at least 16"},
		{args: "--tls-cert=cert.pem", want: "together"},
		{args: "--reset-password", want: "needs --password-file"},
		{file: "password = 'hunter2'", want: "set password-file"},
		{file: "peer-secret = hunter2", want: "set peer-secret-file"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, _, err := load(t, (*Config).NodeFlags, c.file, strings.Fields(c.args)...)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("got %v", err)
			}
		})
	}
	for _, args := range []string{"--listen=localhost --peer-listen=[::1]:1", "--listen=:6379 --password-file=" + short} {
		if _, _, err := load(t, (*Config).NodeFlags, "", strings.Fields(args)...); err != nil {
			t.Errorf("%s: %v", args, err)
		}
	}
}
