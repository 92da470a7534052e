package config

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

const (
	// minPeerSecret keeps out secrets that could be guessed from one handshake.
	minPeerSecret = 16
	maxSecret     = 4096
)

// Security is the settings that protect a process. No flag has a secret for its
// value, since command lines and the settings in force are not private.
type Security struct {
	Password, PeerSecret         string
	PasswordFile, PeerSecretFile string
	ResetPassword                bool
	TLSCert, TLSKey              string
}

// secretKeys are what someone might look for in the config file.
var secretKeys = map[string]bool{"password": true, "peer-secret": true}

func errSecretInFile(path, key string) error {
	return fmt.Errorf("%s: %s cannot be written here; put it in a file of its own and set %s-file", path, key, key)
}

func (s *Security) passwordFlag(f *pflag.FlagSet) {
	f.StringVar(&s.PasswordFile, "password-file", "", "`file` with the default user's first password (or QUOLIST_PASSWORD)")
}

func (s *Security) serverFlags(f *pflag.FlagSet) {
	f.BoolVar(&s.ResetPassword, "reset-password", false, "give the default user that password and every right, whatever the cluster has stored")
	f.StringVar(&s.PeerSecretFile, "peer-secret-file", "", "`file` with the secret that authenticates and encrypts peer traffic (or QUOLIST_PEER_SECRET)")
	f.StringVar(&s.TLSCert, "tls-cert", "", "PEM `file` with the certificate chain for clients and HTTP; reread when it changes")
	f.StringVar(&s.TLSKey, "tls-key", "", "PEM `file` with that certificate's private key")
}

// Secret returns what the file holds or, if there is none, the variable for the
// setting of that name. Space around it, such as a final newline, is dropped.
func Secret(name, file string) (string, error) {
	source, text := variable(name), os.Getenv(variable(name))
	if file != "" {
		f, err := os.Open(file)
		if err != nil {
			return "", fmt.Errorf("--%s-file: %w", name, err)
		}
		defer func() { _ = f.Close() }()
		data, err := io.ReadAll(io.LimitReader(f, maxSecret+1))
		if err != nil {
			return "", fmt.Errorf("--%s-file: %w", name, err)
		}
		source, text = "--"+name+"-file "+file, string(data)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	switch {
	case secret == "" && (file != "" || text != ""):
		return "", fmt.Errorf("%s is empty", source)
	case len(text) > maxSecret || !utf8.ValidString(secret) || strings.ContainsFunc(secret, unicode.IsControl):
		return "", fmt.Errorf("%s must be one line of UTF-8 text, of at most %d bytes", source, maxSecret)
	}
	return secret, nil
}

// loadSecurity reads the secrets, and refuses to face a network without them.
func (c *Config) loadSecurity() (err error) {
	if c.Password, err = Secret("password", c.PasswordFile); err != nil {
		return err
	}
	if c.PeerSecret, err = Secret("peer-secret", c.PeerSecretFile); err != nil {
		return err
	}
	var errs []error
	if c.Password == "" && exposed(c.Listen) {
		errs = append(errs, fmt.Errorf("--listen %s is beyond loopback, so clients need a password: "+
			`run "quolist keygen > password" and add --password-file password, or set QUOLIST_PASSWORD`, c.Listen))
	}
	if c.PeerSecret == "" && exposed(c.PeerListen) {
		errs = append(errs, fmt.Errorf("--peer-listen %s is beyond loopback, so peers need a secret: "+
			`run "quolist keygen > peer-secret" once and give every node and router --peer-secret-file peer-secret, or QUOLIST_PEER_SECRET`, c.PeerListen))
	}
	if c.PeerSecret != "" && len(c.PeerSecret) < minPeerSecret {
		errs = append(errs, fmt.Errorf(`the peer secret must have at least %d bytes; "quolist keygen" makes one`, minPeerSecret))
	}
	if c.ResetPassword && c.Password == "" {
		errs = append(errs, errors.New("--reset-password needs --password-file or QUOLIST_PASSWORD"))
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		errs = append(errs, errors.New("--tls-cert and --tls-key must be given together"))
	}
	return errors.Join(errs...)
}

// exposed reports whether another machine might reach a listen address. A name
// other than localhost counts, whatever it resolves to today.
func exposed(addr string) bool {
	host, _, err := net.SplitHostPort(addr)
	return err == nil && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback()
}
