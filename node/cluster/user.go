package cluster

import (
	"errors"
	"reflect"
	"slices"
)

// User is the stored form of an account, which package acl interprets. Its
// slices are shared between maps, and so are replaced, never changed.
type User struct {
	Name       string `json:"name"`
	Enabled    bool   `json:"enabled"`
	NoPassword bool   `json:"no_password,omitempty"`
	Rules      string `json:"rules"` // keys, channels and commands, in ACL syntax

	// Salt is chosen when the user is created, and so also tells it from an
	// earlier user of the same name.
	Salt   []byte   `json:"salt"`
	Rounds int      `json:"rounds"`
	Hashes []string `json:"hashes,omitempty"` // one for each password, in hex
}

// ErrUsersChanged refuses a change that was worked out from outdated users.
var ErrUsersChanged = errors.New("the users changed meanwhile")

// UserChange replaces all of a map's users, provided that they are still From.
type UserChange struct {
	From []User `json:"from,omitempty"`
	To   []User `json:"to,omitempty"`
}

// Apply makes the change in m. Repeating it does no harm.
func (c UserChange) Apply(m *Map) error {
	same := func(a, b User) bool { return reflect.DeepEqual(a, b) }
	if !slices.EqualFunc(m.Users, c.From, same) && !slices.EqualFunc(m.Users, c.To, same) {
		return ErrUsersChanged
	}
	m.Users = c.To
	return nil
}
