package acl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"quolist/engine/command"
	"quolist/node/cluster"
)

func init() { rounds = 10 }

// directories returns two processes' directories of one cluster.
func directories(password string) (a, b *Directory) {
	view := new(cluster.View)
	view.Publish(&cluster.Map{ID: "test", Version: 1})
	var mu sync.Mutex
	commit := func(_ context.Context, change cluster.UserChange) error {
		mu.Lock()
		defer mu.Unlock()
		m := view.Load().Clone()
		m.Version++
		defer view.Publish(m)
		return change.Apply(m)
	}
	return NewDirectory(view, commit, password), NewDirectory(view, commit, "")
}

func set(t *testing.T, d *Directory, name, rules string) *User {
	t.Helper()
	if err := d.Set(t.Context(), name, strings.Fields(rules)); err != nil {
		t.Error(err)
	}
	return d.Table().User(name)
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	a, b := directories("")
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() { set(t, []*Directory{a, b}[i%2], "ann", fmt.Sprintf("~key%d", i)) })
	}
	wg.Wait()
	if keys := a.Table().User("ann").Keys(); strings.Count(keys, "~") != 20 {
		t.Errorf("got %s", keys)
	}
}

func TestRecreatedUserIsAnother(t *testing.T) {
	d, _ := directories("")
	first := set(t, d, "ann", "on >a")
	if set(t, d, "bob", ""); d.Table().Successor(first) != first {
		t.Error("a change of bob changed ann")
	}
	if _, err := d.Delete(t.Context(), []string{"ann"}); err != nil {
		t.Fatal(err)
	}
	if second := set(t, d, "ann", "on >a"); d.Table().Successor(first) != nil || first.Hashes[0] == second.Hashes[0] {
		t.Error("the new ann has the old one's connections or hash")
	}
}

func TestKnownPasswordsDoNotQueue(t *testing.T) {
	d, _ := directories("right")
	login := func(ctx context.Context, password string) error {
		_, err := d.Login(ctx, "host", Default, []byte(password))
		return err
	}
	if right, wrong := login(t.Context(), "right"), login(t.Context(), "old"); right != nil || !errors.Is(wrong, ErrWrongPassword) {
		t.Fatalf("got %v and %v", right, wrong)
	}
	d.verifier.working <- struct{}{} // as if someone were guessing
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for password, want := range map[string]error{"right": nil, "old": ErrWrongPassword, "new": ErrBusy} {
		if err := login(impatient, password); !errors.Is(err, want) {
			t.Errorf("%s: got %v", password, err)
		}
	}
}

func TestCovers(t *testing.T) {
	old := ParseRights("~a %R~b &c +@list")
	for change, want := range map[string]bool{
		"~z &z +get": true, "allkeys allchannels": true, "-lpop": false,
		"resetkeys ~a": false, "resetkeys %R~a ~b": false, "resetchannels": false,
	} {
		if got := ParseRights(old.String() + " " + change).Covers(old); got != want {
			t.Errorf("%s: got %v", change, got)
		}
	}
}

func TestCheckAllocatesNothing(t *testing.T) {
	rights, args := ParseRights("~jobs:* +@list"), bytes.Fields([]byte("lmove jobs:1 jobs:2 LEFT LEFT"))
	spec := command.Named("lmove")
	if n := testing.AllocsPerRun(100, func() { rights.Check(spec, args) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// Rights are stored, and carried to scripts, as text.
func FuzzRulesRoundTrip(f *testing.F) {
	f.Add("~a %W~b &c +@all -client +client|id -@dangerous")
	f.Add("~ & %RW~* +debug")
	f.Fuzz(func(t *testing.T, rules string) {
		before := ParseRights(rules)
		if after := ParseRights(before.String()); after.String() != before.String() || !before.Covers(after) {
			t.Errorf("%q became %q", before, after)
		}
	})
}

func TestAProcessWithAPasswordIsClosedBeforeItHasStoredIt(t *testing.T) {
	guarded, open := directories("secret")
	set(t, open, Default, "-flushall")
	if guarded.Table().User(Default).Open() {
		t.Error("the cluster's passwordless user let clients in")
	}
	if _, err := guarded.Login(t.Context(), "host", Default, []byte("secret")); err != nil {
		t.Errorf("the process's own password: %v", err)
	}
}
