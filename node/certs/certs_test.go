package certs

import (
	"log/slog"
	"os"
	"testing"
	"time"

	"quolist/test/secure"
)

func TestHalfRenewedPairKeepsTheOldCertificate(t *testing.T) {
	old, renewed := secure.NewCertificate(t), secure.NewCertificate(t)
	p := &pair{certFile: old.CertFile, keyFile: old.KeyFile, log: slog.New(slog.DiscardHandler)}
	first, _ := p.get(nil)
	for _, step := range []struct {
		from, to string
		changes  bool
	}{{renewed.CertFile, old.CertFile, false}, {renewed.KeyFile, old.KeyFile, true}} {
		if err := os.Rename(step.from, step.to); err != nil {
			t.Fatal(err)
		}
		p.checked = time.Time{}
		if now, _ := p.get(nil); now == nil || (now != first) != step.changes {
			t.Errorf("after replacing %s: changed: %v", step.to, now != first)
		}
	}
}
