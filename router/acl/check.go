package acl

import (
	"bytes"
	"slices"

	"quolist/engine/command"
)

// Denial says which of its rights a user lacks for a command.
type Denial uint8

// The reasons for a denial.
const (
	Allowed Denial = iota
	NoCommand
	NoKey
	NoChannel
)

// Explain words the denial as Redis does. It names no key or channel.
func (d Denial) Explain(user string, s *command.Spec) string {
	switch d {
	case NoKey:
		return "No permissions to access a key"
	case NoChannel:
		return "No permissions to access a channel"
	default:
		return "User " + user + " has no permissions to run the '" + s.Name + "' command"
	}
}

var (
	publishSpec    = command.Named("publish")
	subscribeSpec  = command.Named("subscribe")
	psubscribeSpec = command.Named("psubscribe")
)

// Check decides on a command whose arity is right.
func (r *Rights) Check(s *command.Spec, args [][]byte) Denial {
	if !r.AllowsCommand(s) {
		return NoCommand
	}
	if !r.allKeys {
		if s.Group == "queue" && s.Is(command.AllShards) && s.Is(command.Write) {
			return NoKey // a policy acts on queues, and fills dead-letter lists, that are not among its keys
		}
		var space [16]int
		for nth, at := range s.KeyIndexes(space[:0], args) {
			if !r.allowsKey(args[at], s.KeyAccess(args, nth)) {
				return NoKey
			}
		}
	}
	var channels [][]byte
	switch s {
	case publishSpec:
		channels = args[1:2]
	case subscribeSpec, psubscribeSpec:
		channels = args[1:]
	}
	for _, name := range channels {
		if !r.AllowsChannel(name, s == psubscribeSpec) {
			return NoChannel
		}
	}
	return Allowed
}

// AllowsCommand reports whether the command may run with some arguments.
func (r *Rights) AllowsCommand(s *command.Spec) bool { return r.commands[s.ID] || s.Is(command.NoAuth) }

func (r *Rights) allowsKey(key []byte, access command.Access) bool {
	return slices.ContainsFunc(r.keys, func(p keyPattern) bool { return p.access&access == access && command.Match(p.glob, key) })
}

// AllowsChannel decides on a channel or a subscription pattern. The latter must
// be one of the user's own patterns, letter for letter.
func (r *Rights) AllowsChannel(name []byte, pattern bool) bool {
	return r.allChannels || slices.ContainsFunc(r.channels, func(glob []byte) bool {
		return pattern && bytes.Equal(glob, name) || !pattern && command.Match(glob, name)
	})
}

// Covers reports whether r is sure to allow everything that old did.
func (r *Rights) Covers(old *Rights) bool {
	for id, allowed := range old.commands {
		if allowed && !r.commands[id] {
			return false
		}
	}
	if !r.allChannels && (old.allChannels || slices.ContainsFunc(old.channels, func(was []byte) bool { return !r.AllowsChannel(was, true) })) {
		return false
	}
	return r.allKeys || !old.allKeys && !slices.ContainsFunc(old.keys, func(was keyPattern) bool {
		return !slices.ContainsFunc(r.keys, func(p keyPattern) bool {
			return p.access&was.access == was.access && bytes.Equal(p.glob, was.glob)
		})
	})
}
