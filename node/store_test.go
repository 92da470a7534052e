package node

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"quolist/node/cluster"
	"quolist/node/control"
	"quolist/raft/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// usedStore returns the directory of a node that has been part of a cluster.
func usedStore(t *testing.T) *store {
	s := &store{fs: vfs.OS{}, dir: t.TempDir()}
	must(t, s.load())
	must(t, s.boot("a"))
	must(t, os.MkdirAll(s.path(raftDir+"/log"), 0o700))
	must(t, s.update(func(id *identity) { id.HasLog = true }))
	must(t, s.saveMap(control.Found("x", []cluster.Node{{ID: s.identity.ID, Name: "a"}}, 1, 1)))
	return s
}

func TestIdentitySurvivesRestarts(t *testing.T) {
	s := usedStore(t)
	before := s.identity
	must(t, s.load())
	must(t, s.boot(""))
	if before.Boot++; s.identity != before || s.saved.ID != "x" {
		t.Errorf("got %+v, want %+v", s.identity, before)
	}
	if err := s.boot("b"); err == nil || !strings.Contains(err.Error(), `belongs to node "a"`) {
		t.Errorf("under another name: %v", err)
	}
}

func TestLosingPartOfADirectoryIsDamage(t *testing.T) {
	for _, name := range []string{identityFile, mapFile, raftDir} {
		s := usedStore(t)
		old, m := s.identity.ID, s.saved
		must(t, os.RemoveAll(s.path(name)))
		if err := s.load(); !errors.Is(err, vfs.ErrDamaged) {
			t.Fatalf("without %s: %v", name, err)
		}
		aside, err := s.setAside("a", m)
		must(t, err)
		must(t, s.load())
		if s.identity.ID == old || s.identity.Name != "a" || s.saved.ID != "x" {
			t.Errorf("without %s, repaired to %+v", name, s.identity)
		}
		if _, err := os.Stat(filepath.Join(aside, "log")); name != raftDir && err != nil {
			t.Errorf("without %s, the log was not kept: %v", name, err)
		}
	}
}
