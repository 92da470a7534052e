//go:build deploy && linux

package deploy

import (
	"fmt"
	"maps"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"

	"quolist/test/proc"
)

const gateway = "10.77.0.1"

// lastHost numbers the addresses. None is used twice, even by different tests.
var lastHost = 1

// network stands in for a container engine: a bridge, a namespace for each
// container, and a DNS server that knows the running ones.
type network struct {
	t *testing.T

	mu    sync.Mutex
	names map[string][]string // by address
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, names: map[string][]string{}}
	n.ip("link add br0 type bridge")
	t.Cleanup(func() { n.ip("link del br0") })
	// Left alone, a bridge's hardware address changes as ports come and go.
	n.ip("link set br0 address 02:00:00:00:00:01 up")
	n.ip("addr add %s/24 dev br0", gateway)
	socket, err := net.ListenPacket("udp", gateway+":53")
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	go func() { _ = dns.ActivateAndServe(nil, socket, n) }() // ends with the socket
	return n
}

func (n *network) ip(format string, args ...any) {
	n.t.Helper()
	run(n.t, "ip", strings.Fields(fmt.Sprintf(format, args...))...)
}

func (n *network) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	n.mu.Lock()
	defer n.mu.Unlock()
	reply, q := new(dns.Msg).SetRcode(query, dns.RcodeNameError), query.Question[0]
	reply.Authoritative = true
	for addr, names := range n.names {
		if !slices.Contains(names, strings.TrimSuffix(q.Name, ".")) {
			continue
		}
		if reply.Rcode = dns.RcodeSuccess; q.Qtype == dns.TypeA {
			reply.Answer = append(reply.Answer, &dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: q.Qtype, Class: q.Qclass}, A: net.ParseIP(addr)})
		}
	}
	_ = w.WriteMsg(reply) // the resolver asks again
}

// container is a copy of the image's files, which outlasts its runs as a volume would.
type container struct {
	*network
	image image
	dir   string
	names []string // in DNS while it runs

	addr    string
	env     map[string]string
	process *proc.Process
}

// create copies the image. resolver has more lines for resolv.conf.
func (n *network) create(i image, resolver string, names ...string) *container {
	c := &container{network: n, image: i, dir: n.t.TempDir(), names: names}
	run(n.t, "cp", "-a", i.dir+"/.", c.dir)
	write(n.t, c.dir+"/etc/resolv.conf", "nameserver "+gateway+"\n"+resolver)
	return c
}

// attach gives the container a new namespace and address.
func (c *container) attach() {
	lastHost++
	c.addr = fmt.Sprintf("10.77.0.%d", lastHost)
	c.ip("netns add %s", c.addr)
	c.ip("link add v%d up master br0 type veth peer name eth0 netns %s", lastHost, c.addr)
	c.ip("-n %[1]s addr add %[1]s/24 dev eth0", c.addr)
	c.ip("-n %s link set eth0 up", c.addr)
	c.ip("-n %s link set lo up", c.addr)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.network.names[c.addr] = c.names
}

// start runs the image's entry point in an attached container.
func (c *container) start(env map[string]string, args []string) {
	c.env = env
	c.process = start(c.t, c.command(slices.Concat(c.image.Entrypoint, args)...))
}

// command prepares a program to run inside, as the image's user.
func (c *container) command(args ...string) *exec.Cmd {
	chroot, err := exec.LookPath("chroot")
	must(c.t, err)
	cmd := exec.Command("ip", slices.Concat([]string{"netns", "exec", c.addr, chroot, "--userspec", c.image.User, c.dir}, args)...)
	cmd.Env = slices.Clone(c.image.Env)
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		cmd.Env = append(cmd.Env, name+"="+c.env[name])
	}
	return cmd
}

// waitFor waits until a command inside succeeds.
func (c *container) waitFor(args ...string) {
	c.t.Helper()
	proc.Eventually(c.t, fmt.Sprint(args), func() error {
		if out, err := c.command(args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	})
}

// detach takes away the address of a container that has ended.
func (c *container) detach() {
	c.ip("netns del %s", c.addr)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.network.names, c.addr)
}
