// Package acl decides who a client is and what it may do, in the terms of
// Redis's ACL commands.
//
// Invariants: the cluster map is the only store of users; Rights and Users never
// change once built, so any goroutine may use them; and no password is kept, or
// repeated in an error.
package acl

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"quolist/engine/command"
)

// Rights are the commands, keys and channels that a user may use.
type Rights struct {
	// commandRules are the rules since the last +@all or -@all, which is first.
	commandRules []string
	commands     []bool // by command.Spec.ID
	keys         []keyPattern
	channels     [][]byte

	allKeys, allChannels bool
}

type keyPattern struct {
	glob   []byte
	access command.Access
}

const readWrite = command.Reads | command.Writes

// Categories lists Redis's command categories. Some have no command here.
var Categories = strings.Fields(`keyspace read write set sortedset list hash string bitmap hyperloglog geo stream
	pubsub admin fast slow blocking dangerous connection transaction scripting`)

// Reasons for refusing a rule, in Redis's words.
//
//nolint:staticcheck // they are parts of replies
var (
	errSyntax       = errors.New("Syntax error")
	errUnknownName  = errors.New("Unknown command or category name in ACL")
	errSelector     = errors.New("Selectors are not supported by quolist")
	errAfterAllKeys = errors.New("Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not " +
		"have any effect. Try 'resetkeys' to start with an empty list of patterns")
	errAfterAllChannels = errors.New("Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not " +
		"have any effect. Try 'resetchannels' to start with an empty list of channels")
)

func noRights() *Rights {
	return &Rights{commandRules: []string{"-@all"}, commands: make([]bool, len(command.All()))}
}

// ParseRights reads what String wrote. It skips rules that name a command of a
// newer release, which nobody can run here anyway.
func ParseRights(rules string) *Rights {
	r := noRights()
	for rule := range strings.SplitSeq(rules, " ") {
		_ = r.apply(rule)
	}
	return r
}

var synonyms = map[string]string{"allkeys": "~*", "allchannels": "&*", "allcommands": "+@all", "nocommands": "-@all"}

func (r *Rights) apply(rule string) error {
	lower := strings.ToLower(rule)
	switch {
	case synonyms[lower] != "":
		return r.apply(synonyms[lower])
	case lower == "resetkeys" || rule == "~*":
		r.keys, r.allKeys = nil, rule == "~*"
	case lower == "resetchannels" || rule == "&*":
		r.channels, r.allChannels = nil, rule == "&*"
	case strings.HasPrefix(rule, "("):
		return errSelector
	case rule == "" || !printable(rule):
		return errSyntax
	case rule[0] == '~' || rule[0] == '%':
		return r.addKeys(rule)
	case rule[0] == '&':
		return r.addChannels([]byte(rule[1:]))
	case rule[0] == '+' || rule[0] == '-':
		return r.setCommands(lower)
	default:
		return errSyntax
	}
	return nil
}

// printable reports whether text survives as one word of ACL LIST, and in JSON.
func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r == '\uFFFD' })
}

func (r *Rights) addKeys(rule string) error {
	if r.allKeys {
		return errAfterAllKeys
	}
	prefix, glob, _ := strings.Cut(rule, "~")
	access := readWrite
	if letters, limited := strings.CutPrefix(strings.ToUpper(prefix), "%"); limited {
		if letters == "" || strings.Trim(letters, "RW") != "" {
			return errSyntax
		}
		if !strings.Contains(letters, "R") {
			access = command.Writes
		} else if !strings.Contains(letters, "W") {
			access = command.Reads
		}
	}
	if i := slices.IndexFunc(r.keys, func(p keyPattern) bool { return string(p.glob) == glob }); i >= 0 {
		r.keys[i].access |= access
	} else {
		r.keys = append(r.keys, keyPattern{[]byte(glob), access})
	}
	if slices.ContainsFunc(r.keys, func(p keyPattern) bool { return p.access == readWrite && string(p.glob) == "*" }) {
		r.keys, r.allKeys = nil, true // it would be written as ~*, and so read back
	}
	return nil
}

func (r *Rights) addChannels(glob []byte) error {
	if r.allChannels {
		return errAfterAllChannels
	}
	if !r.AllowsChannel(glob, true) {
		r.channels = append(r.channels, glob)
	}
	return nil
}

func (r *Rights) setCommands(rule string) error {
	name := rule[1:]
	category, isCategory := strings.CutPrefix(name, "@")
	known := name == "@all" || isCategory && slices.Contains(Categories, category) || command.RedisOnly(name)
	for _, s := range command.All() {
		named := s.Name == name || s.Parent != nil && s.Parent.Name == name
		if !s.Is(command.Internal) && (named || name == "@all" || isCategory && slices.Contains(s.Categories(), name)) {
			r.commands[s.ID], known = rule[0] == '+', true
		}
	}
	if !known {
		return errUnknownName
	}
	r.commandRules = append(slices.DeleteFunc(r.commandRules, func(old string) bool {
		return name == "@all" || old[1:] == name || strings.HasPrefix(old[1:], name+"|")
	}), rule)
	return nil
}

// Commands returns the rules about commands.
func (r *Rights) Commands() string { return strings.Join(r.commandRules, " ") }

// Keys returns the key patterns as rules.
func (r *Rights) Keys() string {
	if r.allKeys {
		return "~*"
	}
	rules := make([]string, len(r.keys))
	for i, p := range r.keys {
		rules[i] = [...]string{command.Reads: "%R~", command.Writes: "%W~", readWrite: "~"}[p.access] + string(p.glob)
	}
	return strings.Join(rules, " ")
}

// Channels returns the channel patterns as rules.
func (r *Rights) Channels() string {
	switch {
	case r.allChannels:
		return "&*"
	case len(r.channels) == 0:
		return ""
	}
	return "&" + string(bytes.Join(r.channels, []byte(" &")))
}

// String returns rules that give these rights to a user who has none.
func (r *Rights) String() string {
	if r.allChannels {
		return words(r.Keys(), r.Channels(), r.Commands())
	}
	return words(r.Keys(), "resetchannels", r.Channels(), r.Commands())
}

func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
