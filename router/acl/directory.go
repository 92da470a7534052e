package acl

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"quolist/node/cluster"
)

const (
	// maxStored bounds the users' names, rules and hashes, which travel with
	// every version of the cluster map.
	maxStored = 1 << 20
	// clusterPatience is how long a login waits for the first map.
	clusterPatience = 2 * time.Second
)

// The ways in which a login fails. Their texts are replies.
//
//nolint:staticcheck,revive // as Redis words them
var (
	ErrWrongPassword = errors.New("WRONGPASS invalid username-password pair or user is disabled.")
	ErrBusy          = errors.New("TRYAGAIN too many logins are waiting to be checked")
	ErrNoCluster     = errors.New("CLUSTERDOWN the cluster has not been found yet, so its users are unknown")
)

// Table is the users of one version of the cluster map.
type Table struct {
	source *cluster.Map
	users  map[string]*User
}

// User returns the user with the given name, or nil.
func (t *Table) User(name string) *User { return t.users[name] }

// Known reports whether the users are the cluster's, and not a guess made before
// its map has arrived.
func (t *Table) Known() bool { return t.source != nil }

// Names returns the users' names in order.
func (t *Table) Names() []string { return slices.Sorted(maps.Keys(t.users)) }

// Successor returns what has become of u, or nil if it has been deleted.
func (t *Table) Successor(u *User) *User {
	if now := t.users[u.Name]; now != nil && (u.Name == Default || bytes.Equal(now.Salt, u.Salt)) {
		return now
	}
	return nil
}

// Commit stores a change in the cluster map, and returns once the view has it.
type Commit func(context.Context, cluster.UserChange) error

// Directory is one process's access to the cluster's users.
type Directory struct {
	view     *cluster.View
	commit   Commit
	first    cluster.User // the default user, until the cluster stores one
	password digest       // of first
	seeded   atomic.Bool  // the cluster has had the chance to store first
	verifier *verifier

	table    atomic.Pointer[Table]
	building sync.Mutex
}

// NewDirectory returns a Directory whose default user, until the cluster has
// stored one, has the given password, or none if that is empty.
func NewDirectory(view *cluster.View, commit Commit, password string) *Directory {
	d := &Directory{view: view, commit: commit, first: newUser(Default), verifier: newVerifier()}
	d.first.Enabled, d.first.NoPassword, d.first.Rules = true, password == "", allRights
	if password != "" {
		d.password = sha256.Sum256([]byte(password))
		d.first.Hashes = []string{d.password.stretch(&d.first)}
	}
	d.table.Store(&Table{users: map[string]*User{Default: load(d.first)}})
	return d
}

// Table returns the current users. A user that did not change keeps its address.
func (d *Directory) Table() *Table {
	if t := d.table.Load(); t.source == d.view.Load() {
		return t
	}
	d.building.Lock()
	defer d.building.Unlock()
	old, m := d.table.Load(), d.view.Load()
	if old.source == m {
		return old
	}
	t := &Table{source: m, users: map[string]*User{Default: old.users[Default]}}
	for _, stored := range m.Users {
		if stored.Name == Default && !d.seeded.Load() {
			stored = d.guarded(stored)
		}
		if t.users[stored.Name] = old.users[stored.Name]; old.users[stored.Name] == nil || !reflect.DeepEqual(old.users[stored.Name].User, stored) {
			t.users[stored.Name] = load(stored)
		}
	}
	d.table.Store(t)
	return t
}

// Await waits briefly for the users to be Known.
func (d *Directory) Await() error {
	if changed := d.view.Changed(); d.view.Load() == nil {
		select {
		case <-changed:
		case <-time.After(clusterPatience):
			return ErrNoCluster
		}
	}
	return nil
}

// Login returns the user whose name and password these are. source is the
// client's host. A name that does not exist takes as long as one that does.
func (d *Directory) Login(ctx context.Context, source, name string, password []byte) (*User, error) {
	for {
		t := d.Table()
		u := t.User(name)
		if u != nil && u.Open() {
			return u, nil
		}
		if !t.Known() && !d.first.NoPassword {
			// The cluster may long since have replaced this process's password.
			if err := d.Await(); err != nil {
				return nil, err
			}
			continue
		}
		stored := &cluster.User{Salt: append([]byte(name), d.first.Salt...), Rounds: rounds}
		if u != nil {
			stored = &u.User
		}
		switch right, err := d.verifier.verify(ctx, source, stored, sha256.Sum256(password)); {
		case err != nil:
			return nil, ErrBusy
		case d.Table().User(name) != u: // it changed while the password was checked
		case right && u.Enabled:
			return u, nil
		default:
			return nil, ErrWrongPassword
		}
	}
}

// update commits what edit makes of the stored users, starting again whenever
// another change gets in first.
func (d *Directory) update(ctx context.Context, edit func(users map[string]cluster.User) error) error {
	for {
		m := d.view.Load()
		if m == nil {
			return ErrNoCluster
		}
		users := make(map[string]cluster.User)
		for _, u := range m.Users {
			users[u.Name] = u
		}
		if err := edit(users); err != nil {
			return fmt.Errorf("ERR %w", err)
		}
		change, size := cluster.UserChange{From: m.Users}, 0
		for _, name := range slices.Sorted(maps.Keys(users)) {
			u := users[name]
			change.To = append(change.To, u)
			size += len(name) + len(u.Rules) + (1+len(u.Hashes))*2*sha256.Size
		}
		if size > maxStored {
			return errors.New("ERR the users and their rules would exceed 1 MiB")
		}
		if err := d.commit(ctx, change); err == nil {
			return nil
		} else if !errors.Is(err, cluster.ErrUsersChanged) {
			return fmt.Errorf("UNCERTAIN the users may have been changed, or may yet be: %w", err)
		}
	}
}

// Set is ACL SETUSER: it applies all of the rules or none. The error is a reply.
func (d *Directory) Set(ctx context.Context, name string, rules []string) error {
	if !printable(name) {
		return errors.New("ERR Usernames can't contain spaces or null characters")
	}
	return d.update(ctx, func(users map[string]cluster.User) (err error) {
		u, exists := users[name]
		if !exists {
			if u = newUser(name); name == Default {
				u = d.first
			}
		}
		users[name], err = modify(u, rules)
		return err
	})
}

// Delete is ACL DELUSER. The error is a reply.
func (d *Directory) Delete(ctx context.Context, names []string) (deleted int, err error) {
	if slices.Contains(names, Default) {
		return 0, errors.New("ERR The 'default' user cannot be removed")
	}
	err = d.update(ctx, func(users map[string]cluster.User) error {
		before := len(users)
		for _, name := range names {
			delete(users, name)
		}
		deleted = before - len(users)
		return nil
	})
	return deleted, err
}

// Seed gives the cluster this process's default user, if the cluster's needs no
// password or overwrite is set.
func (d *Directory) Seed(ctx context.Context, overwrite bool) error {
	err := d.update(ctx, func(users map[string]cluster.User) error {
		if u, stored := users[Default]; stored && !overwrite {
			users[Default] = d.guarded(u)
		} else {
			users[Default] = d.first
		}
		return nil
	})
	if err == nil {
		d.seeded.Store(true)
		// Checked once, the password never has to queue behind wrong guesses.
		_, _ = d.verifier.verify(ctx, "", &d.Table().User(Default).User, d.password)
	}
	return err
}

// guarded gives a default user that needs no password this process's, if it has one.
func (d *Directory) guarded(u cluster.User) cluster.User {
	if u.NoPassword && !d.first.NoPassword {
		u.NoPassword, u.Salt, u.Rounds, u.Hashes = false, d.first.Salt, d.first.Rounds, d.first.Hashes
	}
	return u
}
