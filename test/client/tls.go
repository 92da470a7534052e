package client

import (
	"bufio"
	"crypto/tls"

	"quolist/test/proc"
)

// ConnectTLS is Connect over TLS. The handshake comes with the first command.
func ConnectTLS(t proc.T, addr string, config *tls.Config) *Tester {
	t.Helper()
	c := Connect(t, addr)
	c.Conn.socket = tls.Client(c.Conn.socket, config)
	c.Conn.in = bufio.NewReader(c.Conn.socket)
	return c
}
