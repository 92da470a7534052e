package router

import (
	"bytes"
	"slices"
	"strings"

	"quolist/engine/command"
	"quolist/engine/resp"
)

// visibleCommands returns the rows that clients may know of, subcommands included.
func visibleCommands() []*command.Spec {
	return slices.DeleteFunc(slices.Clone(command.All()), func(s *command.Spec) bool { return s.Is(command.Internal) })
}

func topCommands() []*command.Spec {
	return slices.DeleteFunc(visibleCommands(), func(s *command.Spec) bool { return s.Parent != nil })
}

// namedCommands returns the row for each name, nil where there is none, or
// every command if there are no names.
func namedCommands(names [][]byte) []*command.Spec {
	if len(names) == 0 {
		return topCommands()
	}
	visible, specs := visibleCommands(), make([]*command.Spec, len(names))
	for i, name := range names {
		if at := slices.IndexFunc(visible, func(s *command.Spec) bool { return command.Equal(name, s.Name) }); at >= 0 {
			specs[i] = visible[at]
		}
	}
	return specs
}

// matchesName matches a glob against a lower-case name, ignoring case.
func matchesName(pattern []byte, name string) bool {
	return command.Match(bytes.ToLower(pattern), []byte(name))
}

func (c *conn) commandCount([][]byte) { c.reply().Int(int64(len(topCommands()))) }

// commandInfo is also the bare COMMAND.
func (c *conn) commandInfo(args [][]byte) {
	specs := namedCommands(args[min(2, len(args)):])
	c.reply().Array(len(specs))
	for _, s := range specs {
		if s == nil {
			c.reply().Null()
		} else {
			writeInfo(c.reply(), s)
		}
		c.spill()
	}
}

func writeInfo(w *resp.Writer, s *command.Spec) {
	w.Array(10)
	w.BulkString(s.Name)
	w.Int(int64(s.Arity))
	writeStatusSet(w, s.FlagNames())
	w.Int(int64(s.Keys.First))
	w.Int(int64(s.Keys.Last))
	w.Int(int64(s.Keys.Step))
	writeStatusSet(w, s.Categories())
	w.Set(0) // tips and key specifications serve Redis Cluster clients
	w.Set(0)
	if len(s.Subcommands) == 0 {
		w.Set(0)
		return
	}
	w.Array(len(s.Subcommands))
	for _, sub := range s.Subcommands {
		writeInfo(w, sub)
	}
}

func (c *conn) commandDocs(args [][]byte) {
	specs := slices.DeleteFunc(namedCommands(args[2:]), func(s *command.Spec) bool { return s == nil })
	c.reply().Map(len(specs))
	for _, s := range specs {
		writeDocs(c.reply(), s)
		c.spill()
	}
}

// writeDocs writes a command's name and its documentation, as one pair of a map.
func writeDocs(w *resp.Writer, s *command.Spec) {
	arguments := parseSyntax(s.Syntax)
	w.BulkString(s.Name)
	w.Map(2 + min(len(arguments), 1) + min(len(s.Subcommands), 1))
	writeStrings(w, "summary", s.Summary, "group", s.Group)
	if len(arguments) > 0 {
		w.BulkString("arguments")
		writeArguments(w, arguments)
	}
	if len(s.Subcommands) > 0 {
		w.BulkString("subcommands")
		w.Map(len(s.Subcommands))
		for _, sub := range s.Subcommands {
			writeDocs(w, sub)
		}
	}
}

func (c *conn) commandGetKeys(args [][]byte) {
	w, args := c.reply(), args[2:]
	s, err := command.Lookup(args)
	if err != nil {
		s = namedCommands(args[:1])[0]
	}
	switch {
	case s == nil || err != nil && s.Subcommands != nil:
		w.Error("ERR Invalid command specified")
	case s.Keys == command.KeyRange{}:
		w.Error("ERR The command has no key arguments")
	case err != nil:
		w.Error("ERR Invalid number of arguments specified for command")
	default:
		keys := s.KeyIndexes(nil, args)
		if len(keys) == 0 && !s.Is(command.Script) {
			w.Error("ERR Invalid arguments specified for command")
			return
		}
		w.Array(len(keys))
		for _, at := range keys {
			w.Bulk(args[at])
		}
	}
}

func (c *conn) commandList(args [][]byte) {
	var keep func(*command.Spec) bool
	filtered := len(args) == 5 && command.Equal(args[2], "filterby")
	switch {
	case len(args) == 2:
		keep = func(*command.Spec) bool { return true }
	case filtered && command.Equal(args[3], "module"):
		keep = func(*command.Spec) bool { return false }
	case filtered && command.Equal(args[3], "pattern"):
		keep = func(s *command.Spec) bool { return matchesName(args[4], s.Name) }
	case filtered && command.Equal(args[3], "aclcat"):
		keep = inCategory(args[4])
	default:
		c.reply().Error(resp.ErrSyntax)
		return
	}
	c.listCommands(keep)
}

func inCategory(name []byte) func(*command.Spec) bool {
	category := "@" + strings.ToLower(excerpt(name))
	return func(s *command.Spec) bool { return slices.Contains(s.Categories(), category) }
}

func (c *conn) listCommands(keep func(*command.Spec) bool) {
	var names []string
	for _, s := range visibleCommands() {
		if keep(s) {
			names = append(names, s.Name)
		}
	}
	c.writeList(names)
}

// help is the HELP subcommand of every Local command that has one.
func (c *conn) help(args [][]byte) {
	parent := namedCommands(args[:1])[0]
	w := c.reply()
	w.Array(2 * len(parent.Subcommands))
	for _, sub := range parent.Subcommands {
		w.Simple(sub.Usage())
		w.Simple("    " + sub.Summary)
	}
}
