package link

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
)

var errWrongSecret = errors.New("the peer has a different cluster secret")

// secretTLS derives one key pair from the cluster's secret. Both ends present
// it and accept only it, so a finished handshake proves that each knows the
// secret. No names, dates or authorities are involved.
func secretTLS(secret []byte) *tls.Config {
	seed, err := hkdf.Key(sha256.New, secret, nil, "quolist link identity 1", ed25519.SeedSize)
	if err != nil {
		panic(err) // the lengths are constants
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err) // so is the template
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, //nolint:gosec // VerifyConnection pins the key instead.
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) > 0 {
				if theirs, ok := s.PeerCertificates[0].PublicKey.(ed25519.PublicKey); ok && theirs.Equal(key.Public()) {
					return nil
				}
			}
			return errWrongSecret
		},
	}
}
