package acl

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"quolist/node/cluster"
)

// Default is the user of a connection that names none. It cannot be deleted.
const Default = "default"

// allRights are the default user's at first, as Rights.String writes them.
const allRights = "~* &* +@all"

// User is an account, ready for checking commands.
type User struct {
	cluster.User
	*Rights
}

func load(stored cluster.User) *User { return &User{stored, ParseRights(stored.Rules)} }

func newUser(name string) cluster.User {
	return cluster.User{Name: name, Rules: noRights().String(), Salt: newSalt(), Rounds: rounds}
}

func newSalt() []byte {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // it cannot fail
	return salt
}

// Open reports whether anyone may be this user without knowing a password.
func (u *User) Open() bool { return u.Enabled && u.NoPassword }

// Flags returns the user's flags as ACL GETUSER lists them.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.Enabled {
		flags[0] = "on"
	}
	if u.NoPassword {
		flags = append(flags, "nopass")
	}
	return append(flags, "sanitize-payload") // Redis's default; it concerns only RESTORE
}

// String returns the user's line of ACL LIST.
func (u *User) String() string {
	parts := append([]string{"user", u.Name}, u.Flags()...)
	for _, hash := range u.Hashes {
		parts = append(parts, "#"+hash)
	}
	return words(append(parts, u.Rules)...)
}

// Pass returns what a script needs to run as this user on another node. It is
// empty if there is nothing to check.
func (u *User) Pass() []byte {
	if u.Rules == allRights {
		return nil
	}
	return []byte(u.Name + " " + u.Rules)
}

// maxPasses bounds a Passes.
const maxPasses = 1024

// Passes reads the results of User.Pass, each only once. The zero value is
// ready for use by one goroutine.
type Passes struct{ known map[string]*User }

// User returns the holder of a pass, or nil for an empty one.
func (p *Passes) User(pass []byte) *User {
	u := p.known[string(pass)]
	if u == nil && len(pass) > 0 {
		if p.known == nil || len(p.known) >= maxPasses {
			p.known = make(map[string]*User)
		}
		name, rules, _ := strings.Cut(string(pass), " ")
		u = load(cluster.User{Name: name, Rules: rules})
		p.known[string(pass)] = u
	}
	return u
}

//nolint:staticcheck // they are parts of replies
var (
	errNoSuchPassword = errors.New("The password you are trying to remove from the user does not exist")
	errBadHash        = errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
)

// modify returns a user as the rules of ACL SETUSER leave it.
func modify(stored cluster.User, rules []string) (cluster.User, error) {
	u := load(stored)
	u.Hashes = slices.Clone(u.Hashes)
	for _, rule := range rules {
		if err := u.apply(rule); err != nil {
			if isPassword(rule) {
				rule = rule[:1] + "(redacted)"
			}
			return stored, fmt.Errorf("Error in ACL SETUSER modifier '%s': %w", rule, err) //nolint:staticcheck // a reply
		}
	}
	if u.Rules = u.Rights.String(); len(u.Hashes) == 0 {
		u.Hashes = nil // as it will be after a trip through JSON
	}
	return u.User, nil
}

func isPassword(rule string) bool { return strings.IndexAny(rule, "><#!") == 0 }

func (u *User) apply(rule string) error {
	switch lower := strings.ToLower(rule); lower {
	case "on", "off":
		u.Enabled = lower == "on"
	case "nopass", "resetpass":
		u.NoPassword, u.Hashes = lower == "nopass", nil
	case "reset":
		u.Enabled, u.NoPassword, u.Hashes, u.Rights = false, false, nil, noRights()
	case "", "sanitize-payload", "skip-sanitize-payload", "clearselectors":
	default:
		if isPassword(rule) {
			return u.changePassword(rule[0], rule[1:])
		}
		return u.Rights.apply(rule)
	}
	return nil
}

func (u *User) changePassword(verb byte, text string) error {
	sum := digest(sha256.Sum256([]byte(text)))
	if verb == '#' || verb == '!' {
		raw, err := hex.DecodeString(text)
		if err != nil || len(raw) != len(sum) || text != strings.ToLower(text) {
			return errBadHash
		}
		sum = digest(raw)
	}
	hash := text // "!" also takes a hash as it is listed
	if verb != '!' || !slices.Contains(u.Hashes, hash) {
		hash = sum.stretch(&u.User)
	}
	switch at := slices.Index(u.Hashes, hash); {
	case verb == '>' || verb == '#':
		if u.NoPassword = false; at < 0 {
			u.Hashes = append(u.Hashes, hash)
		}
	case at < 0:
		return errNoSuchPassword
	default:
		u.Hashes = slices.Delete(u.Hashes, at, at+1)
	}
	return nil
}
