package ctl

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/pflag"

	"quolist/engine/resp"
	"quolist/node/certs"
	"quolist/node/config"
)

// Login is what it takes to be let in. The zero value suits an open cluster.
type Login struct {
	User, Password string
	TLS            *tls.Config // nil for plaintext
}

// flags defines the login's flags. load fills it in once they are parsed.
func (l *Login) flags(f *pflag.FlagSet) (load func() error) {
	f.StringVar(&l.User, "user", "", "`name` of a user with the admin category (or QUOLIST_USER; default: default)")
	passwordFile := f.String("password-file", "", "`file` with the user's password (or QUOLIST_PASSWORD)")
	useTLS := f.Bool("tls", false, "connect with TLS (or QUOLIST_TLS=true)")
	authorities := f.String("tls-ca", "", "PEM `file` of the authorities to trust instead of the system's; implies --tls")
	serverName := f.String("tls-server-name", "", "`name` to expect in the certificate (default: from --addr); implies --tls")
	return func() (err error) {
		if l.Password, err = config.Secret("password", *passwordFile); err != nil {
			return err
		}
		if *useTLS || *authorities != "" || *serverName != "" {
			if l.TLS, err = certs.Client(*authorities); err != nil {
				return fmt.Errorf("--tls-ca: %w", err)
			}
			l.TLS.ServerName = *serverName
		}
		return nil
	}
}

// Dial opens a connection that has logged in.
func (c Client) Dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	dial, hint := dialer.DialContext, "is quolist running there? --addr takes any node's or router's client address"
	if c.TLS != nil {
		dial, hint = (&tls.Dialer{NetDialer: dialer, Config: c.TLS}).DialContext, "is quolist serving TLS there? See also --tls-ca and --tls-server-name"
	}
	conn, err := dial(ctx, "tcp", c.Addr)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, hint)
	}
	if c.User == "" && c.Password == "" {
		return conn, nil
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := c.authenticate(conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c Client) authenticate(conn net.Conn) error {
	var request resp.Writer
	request.Array(3)
	for _, arg := range []string{"AUTH", cmp.Or(c.User, "default"), c.Password} {
		request.BulkString(arg)
	}
	if _, err := conn.Write(request.Buf); err != nil {
		return err
	}
	line, err := bufio.NewReader(conn).ReadSlice('\n') // nothing follows the one reply
	switch reply := strings.TrimSpace(string(line)); {
	case err != nil:
		return fmt.Errorf("no reply from %s; is that a client address? (%w)", c.Addr, err)
	case reply == "+OK":
		return nil
	case strings.HasPrefix(reply, "-") && !strings.HasPrefix(reply, "-ERR unknown command"): // which would quote the password
		return refusal(reply[1:])
	default:
		return fmt.Errorf("%s is not the client address of a quolist node or router", c.Addr)
	}
}

// refusal turns an error reply into an error, with the fix if it is in a flag.
func refusal(reply string) error {
	text := printable(strings.TrimPrefix(reply, "ERR "))
	switch {
	case strings.HasPrefix(text, "NOAUTH"):
		text = "the cluster needs a password; give --password-file or set QUOLIST_PASSWORD"
	case strings.HasPrefix(text, "NOPERM"):
		text += "; give --user a user with the admin category"
	case strings.HasSuffix(text, "needs TLS"):
		text += "; give --tls or --tls-ca"
	}
	return replyError(text)
}
