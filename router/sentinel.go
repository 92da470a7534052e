package router

import (
	"crypto/sha256"
	"encoding/hex"
	"net"
	"slices"
	"strconv"

	"quolist/engine/resp"
)

// Any router can serve any command, so each plays a Sentinel that names itself
// as the master and the other routers as its fellow Sentinels. A client that
// loses its router asks the next address it knows, which names itself in turn.

// masterNames is what SENTINEL MASTERS lists. Every other subcommand accepts
// any name, but clients such as redis-py look theirs up in this list.
var masterNames = []string{"quolist", "mymaster"}

// newRunID derives an identifier in the form that Redis uses.
func newRunID(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return hex.EncodeToString(sum[:20])
}

// address is where this connection's client can reach this router.
func (c *conn) address() (host, port string) {
	host, port, err := net.SplitHostPort(c.router.config.Advertise)
	if err != nil || host == "" || net.ParseIP(host).IsUnspecified() {
		host, port, _ = net.SplitHostPort(c.sock.conn.LocalAddr().String())
	}
	return host, port
}

// role is how clients check a Sentinel's answer. An isolated router poses as a
// replica without a master, which sends them back to ask again.
func (c *conn) role([][]byte) {
	w := c.reply()
	if c.router.isolated() {
		w.Array(5)
		writeStrings(w, "slave", "")
		w.Int(0)
		w.BulkString("connect")
		w.Int(-1)
		return
	}
	w.Array(3)
	w.BulkString("master")
	w.Int(0)
	w.Array(0)
}

func (c *conn) sentinelAddress([][]byte) {
	w := c.reply()
	if c.router.isolated() {
		w.NullArray()
		return
	}
	host, port := c.address()
	w.Array(2)
	writeStrings(w, host, port)
}

func (c *conn) sentinelMaster(args [][]byte) {
	if c.router.isolated() {
		c.reply().Error("ERR No such master with that name")
		return
	}
	c.describeMaster(c.reply(), string(args[2]))
}

func (c *conn) sentinelMasters([][]byte) {
	w := c.reply()
	if c.router.isolated() {
		w.Array(0)
		return
	}
	w.Array(len(masterNames))
	for _, name := range masterNames {
		c.describeMaster(w, name)
	}
}

func (c *conn) describeMaster(w *resp.Writer, name string) {
	host, port := c.address()
	others := len(c.router.otherRouters())
	// Clients can demand a least number of Sentinels, so those that are down count too.
	if m := c.router.config.View.Load(); m != nil {
		others = max(others, len(m.Nodes)-1)
	}
	writeFields(w, "name", name, "ip", host, "port", port, "runid", c.router.runID,
		"flags", "master", "role-reported", "master", "config-epoch", "0", "num-slaves", "0",
		"num-other-sentinels", strconv.Itoa(others), "quorum", strconv.Itoa((others+1)/2+1))
}

func (c *conn) sentinelPeers([][]byte) {
	others := c.router.otherRouters()
	w := c.reply()
	w.Array(len(others))
	for _, addr := range others {
		host, port, _ := net.SplitHostPort(addr)
		id := newRunID(addr)
		writeFields(w, "name", id, "ip", host, "port", port, "runid", id, "flags", "sentinel")
	}
}

// sentinelReplicas lists none, so that clients read from their master.
func (c *conn) sentinelReplicas([][]byte) { c.reply().Array(0) }

func (r *Router) otherRouters() []string {
	return slices.DeleteFunc(slices.Clone(r.config.Live()), func(addr string) bool { return addr == r.config.Advertise })
}
