package router

import (
	"slices"
	"strings"

	"quolist/router/acl"
)

func asStrings(args [][]byte) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = string(arg)
	}
	return texts
}

func (c *conn) writeList(values []string) {
	c.reply().Array(len(values))
	writeStrings(c.reply(), values...)
}

func (c *conn) aclWhoAmI([][]byte) { c.reply().BulkString(c.user.Name) }

func (c *conn) aclUsers([][]byte) { c.writeList(c.router.config.Users.Table().Names()) }

func (c *conn) aclList([][]byte) {
	users := c.router.config.Users.Table()
	lines := users.Names()
	for i, name := range lines {
		lines[i] = users.User(name).String()
	}
	c.writeList(lines)
}

func (c *conn) aclGetUser(args [][]byte) {
	w, u := c.reply(), c.router.config.Users.Table().User(string(args[2]))
	if u == nil {
		w.Null()
		return
	}
	w.Map(6)
	w.BulkString("flags")
	w.Set(len(u.Flags()))
	writeStrings(w, u.Flags()...)
	w.BulkString("passwords")
	c.writeList(u.Hashes)
	writeStrings(w, "commands", u.Commands(), "keys", u.Keys(), "channels", u.Channels(), "selectors")
	w.Array(0)
}

func (c *conn) aclSetUser(args [][]byte) {
	name, users := string(args[2]), c.router.config.Users
	if err := users.Set(c.router.life, name, asStrings(args[3:])); err != nil {
		c.reply().Error(err.Error())
		return
	}
	if u := users.Table().User(name); name == c.user.Name && u != nil && !u.Open() {
		c.proved = true // locking the door must not shut out the one who does it
	}
	c.reply().OK()
}

func (c *conn) aclDelUser(args [][]byte) {
	if n, err := c.router.config.Users.Delete(c.router.life, asStrings(args[2:])); err != nil {
		c.reply().Error(err.Error())
	} else {
		c.reply().Int(int64(n))
	}
}

func (c *conn) aclCat(args [][]byte) {
	switch {
	case len(args) == 2:
		c.writeList(acl.Categories)
	case len(args) > 3:
		c.reply().Error(errSubcommand(args))
	case !slices.Contains(acl.Categories, strings.ToLower(excerpt(args[2]))):
		c.reply().Error("ERR Unknown category '" + excerpt(args[2]) + "'")
	default:
		c.listCommands(inCategory(args[2]))
	}
}
