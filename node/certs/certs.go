// Package certs reads TLS certificates from files, and follows those files as
// they are renewed.
package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// recheck is how long a handshake trusts the last look at the files.
const recheck = time.Second

// pair is a certificate and key on disk, with the last contents that fitted together.
type pair struct {
	certFile, keyFile string
	log               *slog.Logger

	mu              sync.Mutex
	current         *tls.Certificate
	certPEM, keyPEM []byte
	checked         time.Time
	failing         bool
}

// Server returns a configuration that presents the certificate which the files
// hold at the time. While they are unreadable or do not match, as halfway
// through a renewal, it goes on with the previous one.
func Server(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	p := &pair{certFile: certFile, keyFile: keyFile, log: log}
	if _, err := p.load(); err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: p.get}, nil
}

// load compares contents rather than times, which a swapped symbolic link or a
// copy that preserves them would defeat.
func (p *pair) load() (changed bool, err error) {
	certPEM, certErr := os.ReadFile(p.certFile)
	keyPEM, keyErr := os.ReadFile(p.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return false, err
	}
	if p.current != nil && bytes.Equal(certPEM, p.certPEM) && bytes.Equal(keyPEM, p.keyPEM) {
		return false, nil
	}
	cert, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return false, fmt.Errorf("%s and %s: %w", p.certFile, p.keyFile, err)
	}
	p.current, p.certPEM, p.keyPEM = &cert, certPEM, keyPEM
	return true, nil
}

func (p *pair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.checked) >= recheck {
		p.checked = time.Now()
		changed, err := p.load()
		if changed {
			p.log.Info("loaded a new TLS certificate", "expires", p.current.Leaf.NotAfter)
		} else if err != nil && !p.failing {
			p.log.Warn("cannot load the TLS certificate; keeping the previous one", "err", err)
		}
		p.failing = err != nil
	}
	return p.current, nil
}

// Client returns a configuration that trusts the authorities in caFile, or the
// system's if that is empty.
func Client(caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
	}
	return config, nil
}
