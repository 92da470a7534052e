package web

import (
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"
)

func TestHeldConnectionsDoNotStarveTheProbe(t *testing.T) {
	const limit = 4
	server := httptest.NewUnstartedServer(Handler(t.Context(), fake(true)))
	server.Listener = Limit(server.Listener, limit)
	server.Start()
	defer server.Close()
	for range 3 * limit {
		held, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer held.Close()
		_, _ = held.Write([]byte("GET /livez HTTP/1.1\r\n")) // it may have been closed already
	}
	response, err := (&http.Client{Timeout: 30 * time.Second}).Get(server.URL + "/livez")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the probe got %s", response.Status)
	}
}

// visitor is both a connection from a host and a listener that yields it.
type visitor struct {
	net.Conn
	net.Listener
	ip     byte
	closed bool
}

func (c *visitor) Accept() (net.Conn, error) { return c, nil }
func (c *visitor) RemoteAddr() net.Addr      { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, c.ip)} }
func (c *visitor) Close() error              { c.closed = true; return nil }

func TestTheHostWithMostConnectionsLosesItsOldest(t *testing.T) {
	l, _ := Limit(nil, 3).(*listener)
	var visitors []*visitor
	accept := func(ip byte, wantOpen ...int) net.Conn {
		t.Helper()
		visitors = append(visitors, &visitor{ip: ip})
		l.Listener = visitors[len(visitors)-1]
		accepted, _ := l.Accept()
		var open []int
		for i, c := range visitors {
			if !c.closed {
				open = append(open, i)
			}
		}
		if !slices.Equal(open, wantOpen) {
			t.Fatalf("open connections are %v, want %v", open, wantOpen)
		}
		return accepted
	}
	accept(1, 0)
	accept(2, 0, 1)
	accept(2, 0, 1, 2)
	accept(2, 0, 2, 3)
	third := accept(3, 0, 3, 4)
	for range 2 { // the server also closes what the listener has closed
		_ = third.Close()
	}
	accept(4, 0, 3, 5)
	accept(5, 3, 5, 6)
}
