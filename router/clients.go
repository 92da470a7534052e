package router

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/router/acl"
)

// status is a connection as other connections see it.
type status struct {
	settings
	user               *acl.User // nil before a login
	last               *command.Spec
	active             time.Time
	channels, patterns int
	queued             int // commands since MULTI, or -1
	watched            int
	usesShards         bool
}

// publish updates the status. Commands admitted behind one that dispatch still
// holds have not taken effect, so they do not show.
func (c *conn) publish(now time.Time) {
	s := status{
		settings: c.settings, user: c.user, last: c.last, active: now, queued: -1, watched: c.watched,
		channels: len(c.pubsub.channels), patterns: len(c.pubsub.patterns), usesShards: c.usesShards,
	}
	if r := c.round; r != nil && r.waiting() {
		s.last, s.db = r.turns[r.next].spec, r.turns[r.next].db
	} else if c.tx != nil {
		s.queued = len(c.tx.commands)
	}
	c.mu.Lock()
	c.published = s
	c.mu.Unlock()
}

func (c *conn) status() status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.published
}

func (s status) subscribed() bool { return s.channels+s.patterns > 0 }

func (s status) userName() string {
	if s.user == nil {
		return acl.Default
	}
	return s.user.Name
}

// describe writes the connection's line of CLIENT LIST. The buffer figures mean
// nothing here, but some clients fail to parse a line without them.
func (c *conn) describe(b *strings.Builder) {
	s := c.status()
	var flags string
	if s.subscribed() {
		flags += "P"
	}
	if s.queued >= 0 {
		flags += "x"
	}
	if c.shards.Blocked() {
		flags += "b"
	}
	last := "NULL"
	if s.last != nil {
		last = s.last.Name
	}
	fmt.Fprintf(b, "id=%d addr=%s laddr=%s fd=-1 name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=0 "+
		"multi=%d watch=%d qbuf=0 qbuf-free=0 argv-mem=0 multi-mem=0 obl=0 oll=0 omem=0 tot-mem=0 events=r "+
		"cmd=%s user=%s redir=-1 resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.sock.conn.RemoteAddr(), c.sock.conn.LocalAddr(), s.name, secondsSince(c.created), secondsSince(s.active),
		cmp.Or(flags, "N"), s.db, s.channels, s.patterns, s.queued, s.watched,
		last, s.userName(), s.protocol(), s.libName, s.libVersion)
}

func secondsSince(t time.Time) int64 { return int64(time.Since(t) / time.Second) }

func (c *conn) clientID([][]byte) { c.reply().Int(c.id) }

func (c *conn) clientGetName([][]byte) {
	if c.name == "" {
		c.reply().Null()
	} else {
		c.reply().BulkString(c.name)
	}
}

func (c *conn) clientSetName(args [][]byte) { c.setLabel(&c.name, "Client names", args[2]) }

func (c *conn) clientSetInfo(args [][]byte) {
	switch attribute := args[2]; {
	case command.Equal(attribute, "lib-name"):
		c.setLabel(&c.libName, string(attribute), args[3])
	case command.Equal(attribute, "lib-ver"):
		c.setLabel(&c.libVersion, string(attribute), args[3])
	default:
		c.reply().Error("ERR Unrecognized option '" + excerpt(attribute) + "'")
	}
}

func (c *conn) setLabel(label *string, what string, value []byte) {
	failure := checkLabel(what, value)
	if failure == "" {
		*label = string(value)
	}
	c.conclude(failure)
}

// checkLabel returns the error for a value that would break a CLIENT LIST line.
func checkLabel(what string, value []byte) (failure string) {
	switch {
	case len(value) > maxLabel:
		return fmt.Sprintf("ERR %s cannot be longer than %d bytes.", what, maxLabel)
	case slices.ContainsFunc(value, func(b byte) bool { return b < '!' || b > '~' }):
		return "ERR " + what + " cannot contain spaces, newlines or special characters."
	}
	return ""
}

// clientTracking refuses to turn tracking on: without invalidation messages a
// client would serve stale data from its cache.
func (c *conn) clientTracking(args [][]byte) {
	if command.Equal(args[2], "off") {
		c.reply().OK()
	} else {
		c.reply().Error("ERR CLIENT TRACKING is not supported: disable client-side caching")
	}
}

func (c *conn) clientInfo([][]byte) { c.list([]*conn{c}) }

func (c *conn) clientList(args [][]byte) {
	var match filter
	var failure string
	switch args = args[2:]; {
	case len(args) == 0:
		match = func(*conn) bool { return true }
	case len(args) == 2 && command.Equal(args[0], "type"):
		match, failure = typeFilter(args[1])
	case len(args) >= 2 && command.Equal(args[0], "id"):
		ids := make(map[int64]bool)
		for _, arg := range args[1:] {
			id, err := command.ParseInt(arg)
			if ids[id] = true; err != nil {
				failure = "ERR Invalid client ID"
			}
		}
		match = func(other *conn) bool { return ids[other.id] }
	default:
		failure = resp.ErrSyntax
	}
	if failure != "" {
		c.reply().Error(failure)
		return
	}
	c.list(c.matching(match))
}

func (c *conn) list(conns []*conn) {
	c.publish(c.round.since)
	var b strings.Builder
	for _, other := range conns {
		other.describe(&b)
	}
	c.reply().Verbatim(b.String())
}

// filter selects connections for CLIENT LIST and CLIENT KILL.
type filter func(*conn) bool

// matching returns this router's connections that pass every filter, oldest first.
func (c *conn) matching(filters ...filter) []*conn {
	c.publish(c.round.since)
	conns := slices.DeleteFunc(c.router.clients(), func(other *conn) bool {
		return slices.ContainsFunc(filters, func(match filter) bool { return !match(other) })
	})
	slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
	return conns
}

func typeFilter(name []byte) (_ filter, failure string) {
	switch {
	case command.Equal(name, "normal"):
		return func(c *conn) bool { return !c.status().subscribed() }, ""
	case command.Equal(name, "pubsub"):
		return func(c *conn) bool { return c.status().subscribed() }, ""
	case command.Equal(name, "master"), command.Equal(name, "replica"), command.Equal(name, "slave"):
		return func(*conn) bool { return false }, ""
	}
	return nil, "ERR Unknown client type '" + excerpt(name) + "'"
}

func addressFilter(addr []byte) filter {
	return func(c *conn) bool { return c.sock.conn.RemoteAddr().String() == string(addr) }
}

// killFilter parses one option of CLIENT KILL.
func (c *conn) killFilter(option, value []byte) (_ filter, failure string) {
	n, err := command.ParseInt(value)
	switch {
	case command.Equal(option, "id") && (err != nil || n <= 0):
		return nil, "ERR client-id should be greater than 0"
	case command.Equal(option, "id"):
		return func(other *conn) bool { return other.id == n }, ""
	case command.Equal(option, "maxage") && err != nil:
		return nil, "ERR maxage is not an integer or out of range"
	case command.Equal(option, "maxage") && n <= 0:
		return nil, "ERR maxage should be greater than 0"
	case command.Equal(option, "maxage"):
		return func(other *conn) bool { return secondsSince(other.created) >= n }, ""
	case command.Equal(option, "type"):
		return typeFilter(value)
	case command.Equal(option, "addr"):
		return addressFilter(value), ""
	case command.Equal(option, "laddr"):
		return func(other *conn) bool { return other.sock.conn.LocalAddr().String() == string(value) }, ""
	case command.Equal(option, "user") && c.router.config.Users.Table().User(string(value)) == nil:
		return nil, "ERR No such user '" + excerpt(value) + "'"
	case command.Equal(option, "user"):
		return func(other *conn) bool { return other.status().userName() == string(value) }, ""
	case command.Equal(option, "skipme") && command.Equal(value, "no"):
		return func(*conn) bool { return true }, ""
	case command.Equal(option, "skipme") && command.Equal(value, "yes"):
		return func(other *conn) bool { return other != c }, ""
	}
	return nil, resp.ErrSyntax
}

func (c *conn) clientKill(args [][]byte) {
	if len(args) == 3 {
		if c.killAll(addressFilter(args[2])) == 0 {
			c.reply().Error("ERR No such client")
		} else {
			c.reply().OK()
		}
		return
	}
	// As in Redis, an option that is repeated replaces its earlier value.
	filters := make(map[string]filter)
	filters["skipme"], _ = c.killFilter([]byte("skipme"), []byte("yes"))
	for args = args[2:]; len(args) >= 2; args = args[2:] {
		match, failure := c.killFilter(args[0], args[1])
		if failure != "" {
			c.reply().Error(failure)
			return
		}
		filters[strings.ToLower(string(args[0]))] = match
	}
	if len(args) > 0 {
		c.reply().Error(resp.ErrSyntax)
		return
	}
	c.reply().Int(int64(c.killAll(slices.Collect(maps.Values(filters))...)))
}

func (c *conn) killAll(filters ...filter) int {
	victims := c.matching(filters...)
	for _, victim := range victims {
		if victim == c {
			c.done = true
		} else {
			c.router.forget(victim)
			victim.sock.kill()
		}
	}
	return len(victims)
}

func (c *conn) clientUnblock(args [][]byte) {
	id, err := command.ParseInt(args[2])
	asError := len(args) == 4 && command.Equal(args[3], "error")
	switch w, other := c.reply(), c.router.client(id); {
	case len(args) > 4:
		w.Error(errSubcommand(args))
	case len(args) == 4 && !asError && !command.Equal(args[3], "timeout"):
		w.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	case err != nil:
		w.Error(err.Error())
	default:
		w.Flag(other != nil && other.shards.Unblock(asError))
	}
}
