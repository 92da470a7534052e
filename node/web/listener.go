package web

import (
	"net"
	"slices"
	"sync"
)

// Limit keeps at most limit of a listener's connections open. It never makes a
// newcomer wait, or callers that hold connections could starve the liveness probe.
// Instead it closes the oldest connection of the host that has the most.
func Limit(inner net.Listener, limit int) net.Listener {
	return &listener{Listener: inner, limit: limit, perHost: map[string]int{}}
}

type listener struct {
	net.Listener
	limit int

	mu      sync.Mutex
	open    []*conn // the oldest first
	perHost map[string]int
}

type conn struct {
	net.Conn
	listener *listener
	host     string
}

func (l *listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(inner.RemoteAddr().String()) // those without one share a count
	c := &conn{Conn: inner, listener: l, host: host}
	if surplus := l.admit(c); surplus != nil {
		_ = surplus.Close() // its goroutine in the server finds out
	}
	return c, nil
}

// admit returns the connection that must go to make room for c, if any must.
func (l *listener) admit(c *conn) (surplus *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = append(l.open, c)
	if l.perHost[c.host]++; len(l.open) <= l.limit {
		return nil
	}
	// MaxFunc returns the first of equals.
	return slices.MaxFunc(l.open, func(a, b *conn) int { return l.perHost[a.host] - l.perHost[b.host] })
}

func (l *listener) forget(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.open, c); i >= 0 {
		l.open = slices.Delete(l.open, i, i+1)
		if l.perHost[c.host]--; l.perHost[c.host] == 0 {
			delete(l.perHost, c.host)
		}
	}
}

func (c *conn) Close() error {
	c.listener.forget(c)
	return c.Conn.Close()
}
