package proc

import (
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the range that kernels use for outgoing connections, so
// that none is taken by accident while its server is down. Listening on the
// port's twin, portCount higher, reserves it against other test processes.
const (
	firstPort = 12000
	portCount = 10000
)

// FreeAddr returns a loopback address whose TCP and UDP ports are free, and
// stay reserved until the test ends.
func FreeAddr(t T) string {
	t.Helper()
	return FreeAddrs(t, 1)[0]
}

// FreeAddrs is FreeAddr for n consecutive ports.
func FreeAddrs(t T, n int) []string {
	t.Helper()
	var addrs []string
	start := rand.IntN(portCount)
	for i := 0; i < portCount && len(addrs) < n; i++ {
		port := firstPort + (start+i)%portCount
		if port == firstPort {
			addrs = nil
		}
		if reserve(t, port) {
			addrs = append(addrs, loopback(port))
		} else {
			addrs = nil
		}
	}
	if len(addrs) < n {
		t.Fatalf("no %d free ports from %d to %d", n, firstPort, firstPort+portCount-1)
	}
	return addrs
}

func reserve(t T, port int) bool {
	twin, err := net.Listen("tcp", loopback(port+portCount))
	if err != nil {
		return false
	}
	t.Cleanup(func() { twin.Close() })
	tcp, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return false
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return false
	}
	return udp.Close() == nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
