//go:build clients

package clients

import (
	"context"
	"net"
	"regexp"
	"sync"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/proc"
)

// usualErrors matches the errors that this software gets from Redis 8 too. A
// Redis outside cluster mode refuses redis-cli's READONLY, though in other words.
var usualErrors = regexp.MustCompile(`(?i)^(NOSCRIPT |ERR unknown subcommand 'maint_notifications'|ERR unknown command 'readonly')`)

// tap relays clients to one process and fails the test on any unusual error
// reply. Frameworks swallow many errors, so their success alone proves little.
type tap struct {
	t            *testing.T
	addr, target string
	listener     net.Listener
	relays       sync.WaitGroup
	reported     sync.Map // error texts
}

// open listens until close.
func (p *tap) open() {
	p.t.Helper()
	// A child that a parallel test is starting holds every socket until it execs,
	// so the port may stay bound for a moment after its last listener was closed.
	proc.Eventually(p.t, "the tap's port", func() (err error) {
		p.listener, err = net.Listen("tcp", p.addr)
		return err
	})
	listener := p.listener
	p.relays.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.relays.Go(func() { p.relay(conn) })
		}
	})
}

// close refuses new connections, as the port of a dead process would. Those
// that are open end when either side closes.
func (p *tap) close() { p.listener.Close() }

func (p *tap) relay(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(p.t.Context(), func() { conn.Close() })()
	server, err := client.Dial(p.target)
	if err != nil {
		return
	}
	server.Timeout = time.Hour // blocked and subscribed clients hear nothing for long
	go func() {
		defer server.Close()
		buf := make([]byte, 16<<10)
		for {
			n, err := conn.Read(buf)
			if err != nil {
				return
			}
			// If the server has died, its last replies must still be relayed.
			_ = server.SendRaw(buf[:n])
		}
	}()
	for {
		reply, err := server.Receive()
		if err != nil {
			return
		}
		p.inspect(reply)
		if _, err := conn.Write([]byte(reply.Raw)); err != nil {
			return
		}
	}
}

func (p *tap) inspect(reply client.Reply) {
	if reply.IsError() && !usualErrors.MatchString(reply.Text) {
		if _, again := p.reported.LoadOrStore(reply.Text, true); !again {
			p.t.Errorf("a client got the error %q", reply.Text)
		}
	}
	for _, elem := range reply.Elems {
		p.inspect(elem)
	}
}

// newTap opens a tap that lasts until the test ends.
func newTap(t *testing.T, target string) *tap {
	p := &tap{t: t, addr: proc.FreeAddr(t), target: target}
	p.open()
	t.Cleanup(func() {
		p.close()
		p.relays.Wait()
	})
	return p
}
