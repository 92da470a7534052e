package node

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"quolist/node/certs"
	"quolist/node/cli"
	"quolist/raft/wakeup"
	"quolist/router/acl"
)

// secure sets up the users and TLS, and returns the listener to serve HTTP on.
func (p *process) secure(web net.Listener) (_ net.Listener, err error) {
	c := p.config
	p.users = acl.NewDirectory(p.view, p.control.ChangeUsers, c.Password)
	if c.TLSCert == "" {
		return web, nil
	}
	if p.tls, err = certs.Server(c.TLSCert, c.TLSKey, p.log); err != nil {
		return web, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return tls.NewListener(web, p.tls), nil
}

// seedPassword stores this process's password in a cluster that has none, so
// that every router asks for it.
func (p *process) seedPassword(ctx context.Context) {
	if p.config.Password == "" {
		return
	}
	for p.users.Seed(ctx, p.config.ResetPassword) != nil {
		if !wakeup.Sleep(ctx, followRetry) { // the control group has no majority yet
			return
		}
	}
	if p.config.ResetPassword {
		p.log.Warn("the default user has been reset; remove --reset-password, or the next start does it again")
	}
}

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use: "keygen", Short: "Print a random secret, for --peer-secret-file or --password-file", Args: cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			var secret [32]byte
			_, _ = rand.Read(secret[:]) // it cannot fail
			_, err := fmt.Fprintln(cmd.OutOrStdout(), hex.EncodeToString(secret[:]))
			return err
		}),
	}
}
