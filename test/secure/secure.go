// Package secure makes secret files, certificates and clusters that use them.
package secure

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

	"quolist/test/proc"
)

// File returns the path of a new file with the given contents.
func File(t proc.T, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

// Certificate is a self-signed certificate for 127.0.0.1.
type Certificate struct {
	CertFile, KeyFile string
	Client            *tls.Config // trusts only this certificate
}

// NewCertificate writes a certificate and its key to new files.
func NewCertificate(t proc.T) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return Certificate{
		CertFile: File(t, string(certPEM)),
		KeyFile:  File(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))),
		Client:   &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"},
	}
}

// Flags returns the flags with which a node or router presents the certificate.
func (c Certificate) Flags() []string {
	return []string{"--tls-cert", c.CertFile, "--tls-key", c.KeyFile}
}

func must(t proc.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
