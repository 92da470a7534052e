package proc

import (
	"net"
	"net/netip"
	"os"
	"testing"
)

func TestDialerFindsTheProcessBehindAConnection(t *testing.T) {
	addr := FreeAddr(t)
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	self, to := os.Getpid(), netip.MustParseAddrPort(addr)
	from := netip.MustParseAddrPort(conn.LocalAddr().String())
	if pid, err := Dialer([]int{0, self}, from, to); pid != self || err != nil {
		t.Errorf("got %d, %v; want %d", pid, err, self)
	}
	if pid, err := Dialer([]int{self}, netip.MustParseAddrPort(FreeAddr(t)), to); pid != 0 || err != nil {
		t.Errorf("for a connection that does not exist: got %d, %v", pid, err)
	}
}
