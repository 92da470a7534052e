package router

import (
	"math"
	"strconv"
	"strings"
	"time"

	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/engine/slot"
)

// handler answers one Local command. For other commands it is the zero value.
type handler struct {
	run  func(c *conn, args [][]byte)
	mode mode
}

type mode uint8

const (
	// inTurn commands wait for all earlier ones, because they observe something
	// or change what others observe. The rest are answered as they are admitted.
	inTurn          mode = 1 << iota
	unqueued             // runs at once even after MULTI
	whileSubscribed      // allowed in RESP2's subscribed mode
	shapesCommands       // changes nothing but settings, which later commands depend on
)

// bindHandlers indexes the handlers by command.Spec.ID.
func bindHandlers() []handler {
	handlers := make([]handler, len(command.All()))
	for name, h := range map[string]handler{
		"ping":   {(*conn).ping, whileSubscribed},
		"echo":   {(*conn).echo, 0},
		"quit":   {(*conn).quit, unqueued | whileSubscribed},
		"reset":  {(*conn).reset, inTurn | unqueued | whileSubscribed},
		"select": {(*conn).selectDB, shapesCommands},
		"hello":  {(*conn).hello, inTurn | shapesCommands},
		"auth":   {(*conn).auth, inTurn},

		"acl|whoami":  {(*conn).aclWhoAmI, 0},
		"acl|cat":     {(*conn).aclCat, 0},
		"acl|users":   {(*conn).aclUsers, inTurn},
		"acl|list":    {(*conn).aclList, inTurn},
		"acl|getuser": {(*conn).aclGetUser, inTurn},
		"acl|setuser": {(*conn).aclSetUser, inTurn},
		"acl|deluser": {(*conn).aclDelUser, inTurn},
		"acl|help":    {(*conn).help, 0},

		"slowlog|get":   {(*conn).slowLogGet, inTurn},
		"slowlog|len":   {(*conn).slowLogLen, inTurn},
		"slowlog|reset": {(*conn).slowLogReset, inTurn},
		"slowlog|help":  {(*conn).help, 0},

		"multi":   {(*conn).multi, unqueued},
		"exec":    {(*conn).exec, unqueued},
		"discard": {(*conn).discard, unqueued},
		"watch":   {(*conn).watch, inTurn | unqueued},
		"unwatch": {(*conn).unwatch, 0},

		"subscribe":    {(*conn).subscribe, inTurn | whileSubscribed},
		"psubscribe":   {(*conn).psubscribe, inTurn | whileSubscribed},
		"unsubscribe":  {(*conn).unsubscribe, inTurn | whileSubscribed},
		"punsubscribe": {(*conn).punsubscribe, inTurn | whileSubscribed},

		"client|id":       {(*conn).clientID, 0},
		"client|getname":  {(*conn).clientGetName, 0},
		"client|setname":  {(*conn).clientSetName, inTurn},
		"client|setinfo":  {(*conn).clientSetInfo, inTurn},
		"client|info":     {(*conn).clientInfo, inTurn},
		"client|list":     {(*conn).clientList, inTurn},
		"client|kill":     {(*conn).clientKill, inTurn},
		"client|unblock":  {(*conn).clientUnblock, inTurn},
		"client|tracking": {(*conn).clientTracking, 0},
		"client|help":     {(*conn).help, 0},

		"command":         {(*conn).commandInfo, inTurn},
		"command|count":   {(*conn).commandCount, 0},
		"command|info":    {(*conn).commandInfo, inTurn},
		"command|docs":    {(*conn).commandDocs, inTurn},
		"command|getkeys": {(*conn).commandGetKeys, 0},
		"command|list":    {(*conn).commandList, 0},
		"command|help":    {(*conn).help, 0},

		"time":            {(*conn).time, inTurn},
		"info":            {(*conn).info, inTurn},
		"config|get":      {(*conn).configGet, 0},
		"config|help":     {(*conn).help, 0},
		"cluster|keyslot": {(*conn).keySlot, 0},
		"cluster|help":    {(*conn).help, 0},
		"wait":            {(*conn).wait, 0},
		"waitaof":         {(*conn).waitAOF, 0},
		"quolist":         {(*conn).admin, inTurn},

		"role":                             {(*conn).role, inTurn},
		"sentinel|get-master-addr-by-name": {(*conn).sentinelAddress, inTurn},
		"sentinel|master":                  {(*conn).sentinelMaster, inTurn},
		"sentinel|masters":                 {(*conn).sentinelMasters, inTurn},
		"sentinel|sentinels":               {(*conn).sentinelPeers, inTurn},
		"sentinel|replicas":                {(*conn).sentinelReplicas, 0},
		"sentinel|slaves":                  {(*conn).sentinelReplicas, 0},
		"sentinel|help":                    {(*conn).help, 0},
	} {
		handlers[command.Named(name).ID] = h
	}
	return handlers
}

// redisVersion is the Redis release whose replies quolist gives. Clients choose
// which commands to use by it.
const redisVersion = "8.8.0"

func (c *conn) ping(args [][]byte) {
	switch w := c.reply(); {
	case len(args) > 2:
		w.Error("ERR wrong number of arguments for 'ping' command")
	case c.subscribedMode():
		w.Array(2)
		w.BulkString("pong")
		if len(args) == 2 {
			w.Bulk(args[1])
		} else {
			w.BulkString("")
		}
	case len(args) == 2:
		w.Bulk(args[1])
	default:
		w.Simple("PONG")
	}
}

func (c *conn) echo(args [][]byte) { c.reply().Bulk(args[1]) }

func (c *conn) quit([][]byte) {
	c.reply().OK()
	c.done = true
}

func (c *conn) reset([][]byte) {
	c.dropTransaction()
	c.leaveAll()
	c.settings = settings{libName: c.libName, libVersion: c.libVersion}
	c.logOut()
	c.reply().Simple("RESET")
}

func (c *conn) selectDB(args [][]byte) {
	switch db, err := command.ParseIntIn(args[1], math.MinInt32, math.MaxInt32); {
	case err != nil:
		c.reply().Error(err.Error())
	case db < 0 || db >= command.Databases:
		c.reply().Error(resp.ErrDBIndex)
	default:
		c.db = int(db)
		c.reply().OK()
	}
}

func (c *conn) hello(args [][]byte) {
	chosen, credentials, failure := helloSettings(c.settings, args[1:])
	switch {
	case failure != "":
	case credentials != nil && !c.rehearsing:
		failure = c.authenticate(string(credentials[0]), credentials[1])
	case c.user == nil:
		failure = errHelloNoAuth
	}
	if failure != "" {
		c.reply().Error(failure)
		return
	}
	c.settings = chosen
	w := c.reply()
	w.Map(7)
	writeStrings(w, "server", "redis", "version", redisVersion, "proto")
	w.Int(int64(c.protocol()))
	w.BulkString("id")
	w.Int(c.id)
	writeStrings(w, "mode", "standalone", "role", "master", "modules")
	w.Array(0)
}

// helloSettings applies HELLO's arguments to s, or returns the error to reply with.
func helloSettings(s settings, args [][]byte) (_ settings, credentials [][]byte, failure string) {
	if len(args) == 0 {
		return s, nil, ""
	}
	version, err := command.ParseInt(args[0])
	if err != nil {
		return s, nil, "ERR Protocol version is not an integer or out of range"
	}
	if version != 2 && version != 3 {
		return s, nil, "NOPROTO unsupported protocol version"
	}
	s.resp3 = version == 3
	for args = args[1:]; len(args) > 0; {
		switch {
		case command.Equal(args[0], "auth") && len(args) >= 3:
			credentials, args = args[1:3], args[3:]
		case command.Equal(args[0], "setname") && len(args) >= 2:
			if bad := checkLabel("Client names", args[1]); bad != "" {
				return s, nil, bad
			}
			s.name, args = string(args[1]), args[2:]
		default:
			return s, nil, "ERR Syntax error in HELLO option '" + excerpt(args[0]) + "'"
		}
	}
	return s, credentials, ""
}

func (s *settings) protocol() int {
	if s.resp3 {
		return 3
	}
	return 2
}

func (c *conn) time([][]byte) {
	now := time.Now()
	w := c.reply()
	w.Array(2)
	writeStrings(w, strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000))
}

func (c *conn) keySlot(args [][]byte) { c.reply().Int(int64(slot.Of(args[2]))) }

// wait never has to: every acknowledged write is already synced on a majority.
func (c *conn) wait(args [][]byte) {
	if _, err := command.ParseInt(args[1]); err != nil {
		c.reply().Error(err.Error())
	} else if c.checkTimeout(args[2]) {
		c.reply().Int(c.router.syncedReplicas())
	}
}

func (c *conn) waitAOF(args [][]byte) {
	_, err := command.ParseIntIn(args[1], 0, 1)
	if err == nil {
		_, err = command.ParseAtLeast(args[2], 0, command.ErrPositive)
	}
	switch w := c.reply(); {
	case err != nil:
		w.Error(err.Error())
	case c.checkTimeout(args[3]):
		w.Array(2)
		w.Int(1)
		w.Int(c.router.syncedReplicas())
	}
}

// checkTimeout replies with an error unless arg is a valid number of milliseconds.
func (c *conn) checkTimeout(arg []byte) bool {
	switch ms, err := command.ParseInt(arg); {
	case err != nil:
		c.reply().Error("ERR timeout is not an integer or out of range")
	case ms < 0:
		c.reply().Error("ERR timeout is negative")
	case ms > math.MaxInt64-time.Now().UnixMilli():
		c.reply().Error("ERR timeout is out of range")
	default:
		return true
	}
	return false
}

// syncedReplicas is how many copies, beyond the first, every acknowledged write
// is sure to have.
func (r *Router) syncedReplicas() int64 {
	m := r.config.View.Load()
	if m == nil {
		return 0
	}
	fewest := len(m.Nodes)
	for i := range m.Shards {
		fewest = min(fewest, len(m.Shards[i].Target))
	}
	return int64(fewest / 2)
}

func (c *conn) admin(args [][]byte) {
	c.settle() // earlier replies must not wait for a long operation
	result, err := c.router.config.Admin(c.router.life, args[1:])
	if err != nil {
		c.reply().Error("ERR " + err.Error())
		return
	}
	c.reply().Bulk(result)
}

// conclude replies with the failure, or with OK if there is none.
func (c *conn) conclude(failure string) {
	if failure != "" {
		c.reply().Error(failure)
	} else {
		c.reply().OK()
	}
}

// errSubcommand is the error for a subcommand with too many arguments.
func errSubcommand(args [][]byte) string {
	return "ERR unknown subcommand or wrong number of arguments for '" + string(args[1]) + "'. Try " + strings.ToUpper(string(args[0])) + " HELP."
}

// excerpt returns as much of a client's argument as an error should quote.
func excerpt(arg []byte) string { return command.Quote(arg, 128) }

func writeStrings(w *resp.Writer, values ...string) {
	for _, v := range values {
		w.BulkString(v)
	}
}

// writeFields writes a map from alternating names and values.
func writeFields(w *resp.Writer, fields ...string) {
	w.Map(len(fields) / 2)
	writeStrings(w, fields...)
}
