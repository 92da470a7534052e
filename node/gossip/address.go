package gossip

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/go-sockaddr"
)

// Listen binds the same port number for TCP and UDP.
func Listen(addr string) (net.Listener, net.PacketConn, error) {
	_, port, _ := net.SplitHostPort(addr) // a malformed address fails below
	for {
		streams, err := net.Listen("tcp", addr)
		if err != nil {
			return nil, nil, err
		}
		packets, err := net.ListenPacket("udp", streams.Addr().String())
		if err == nil {
			return streams, packets, nil
		}
		_ = streams.Close()
		if port != "0" || !errors.Is(err, syscall.EADDRINUSE) {
			return nil, nil, err
		}
	}
}

// Advertised returns the address at which others can reach a listener: its own,
// or this machine's private address if it listens on all of them.
func Advertised(listener net.Addr) (string, error) {
	host, port, err := net.SplitHostPort(listener.String())
	if err != nil || !net.ParseIP(host).IsUnspecified() {
		return listener.String(), err
	}
	if host, err = sockaddr.GetPrivateIP(); host == "" {
		return "", errors.Join(errors.New("it listens on every interface, and none has a private IP address"), err)
	}
	return net.JoinHostPort(host, port), nil
}

// Resolve replaces each host name with its current addresses: the IPv4 ones if
// it has any, so that a host with both kinds counts once. A name that does not
// resolve stays as it is, and so counts as a peer that does not answer.
func Resolve(ctx context.Context, addrs []string) []string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var resolved []string
	for _, addr := range addrs {
		host, port, _ := net.SplitHostPort(addr) // a malformed address does not resolve
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			resolved = append(resolved, addr)
		}
		anyIPv4 := slices.ContainsFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() })
		for _, ip := range ips {
			if ip = ip.Unmap(); ip.Is4() == anyIPv4 {
				resolved = append(resolved, net.JoinHostPort(ip.String(), port))
			}
		}
	}
	slices.Sort(resolved)
	return slices.Compact(resolved)
}
