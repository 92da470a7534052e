package nemesis

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quolist/raft/vfs"
	"quolist/raft/wal"
	"quolist/test/cluster"
	"quolist/test/faults/history"
)

// failingDisk gives a leader's disk a condition. Its leaderships must move away,
// and not even its own clients may see an error.
func failingDisk(condition string) func(*Stage) {
	return func(s *Stage) {
		m := s.SomeLeader()
		s.setDisk(m, condition)
		s.Hold(2600, 3000)
		s.WaitStatus("leaders away from "+m.Name, func(status cluster.Status) bool {
			return !slices.ContainsFunc(status.Shards, func(shard cluster.Shard) bool {
				return shard.Leader == "" || shard.Leader == m.Name
			})
		})
	}
}

// allDisksFull ends in a power cut half of the time, which would show a write
// that was acknowledged without being stored.
func allDisksFull(s *Stage) {
	s.Excuse(history.CutOff, s.Members()...)
	for _, m := range s.Nodes {
		s.setDisk(m, pick(s, []string{"full", "fsync-error"}))
	}
	if s.Hold(500, 3000); s.Random.IntN(2) == 0 {
		powerCut(s)
	}
}

func (s *Stage) setDisk(m *cluster.Member, condition string) {
	s.Notef("%s's disk: %s", m.Name, condition)
	m.SetDisk(condition)
	s.Later(func() { m.SetDisk("") })
}

// damage spoils the directory of a node that is not running.
type damage func(s *Stage, m *cluster.Member) error

// damaging cuts a leader's power and damages its files. It must notice, and come
// back as a new replica.
func damaging(spoil damage) func(*Stage) {
	return func(s *Stage) {
		m := s.SomeLeader()
		m.Snapshot()
		s.Hold(200, 400)
		before := s.Status()
		s.Kill(m)
		s.damage(m, spoil)
		s.WaitReplaced(m, before)
	}
}

// deciding damages one of the only two copies of some writes, and leaves it alone
// with the node that lacks them. Together they must not make a majority.
func deciding(spoil damage) func(*Stage) {
	return func(s *Stage) {
		before, damaged := s.Status(), s.SomeLeader()
		others := s.Others(damaged)
		behind, witness := others[:len(others)/2], others[len(others)/2:]
		s.Kill(behind...)
		s.Hold(500, 800)
		s.Excuse(history.CutOff, s.Members()...)
		s.Kill(append(witness, damaged)...)
		for _, m := range behind {
			m.Start()
		}
		s.damage(damaged, spoil)
		s.Hold(1500, 2000)
		for _, m := range witness {
			m.Start()
		}
		s.WaitReplaced(damaged, before)
	}
}

// damage spoils a node's directory and starts it.
func (s *Stage) damage(m *cluster.Member, spoil damage) {
	if err := spoil(s, m); err != nil {
		s.T.Fatalf("damage %s: %v", m.Name, err)
	}
	m.Start()
}

func wipe(_ *Stage, m *cluster.Member) error { return os.RemoveAll(m.DataDir) }

func logDir(m *cluster.Member) string { return filepath.Join(m.DataDir, "raft", "log") }

// logPlace picks a byte of the log well before its last commit, where damage
// cannot be told from a torn write.
func logPlace(s *Stage, m *cluster.Member) (path string, offset int64, err error) {
	spans, err := wal.Live(vfs.OS{}, logDir(m))
	if err != nil {
		return "", 0, err
	}
	span := slices.MaxFunc(spans, func(a, b wal.Span) int { return cmp.Compare(a.End, b.End) })
	return span.Path, s.within(span.End * 3 / 4), nil
}

func flipLog(s *Stage, m *cluster.Member) error {
	path, offset, err := logPlace(s, m)
	if err != nil {
		return err
	}
	return s.flip(path, offset)
}

func truncateLog(s *Stage, m *cluster.Member) error {
	path, offset, err := logPlace(s, m)
	if err != nil {
		return err
	}
	return s.truncate(path, offset)
}

// flipVote hits a vote in the log, or else the manifest, which holds the votes of
// segments that are gone.
func flipVote(s *Stage, m *cluster.Member) error {
	spans, err := wal.Live(vfs.OS{}, logDir(m))
	if err != nil {
		return err
	}
	for _, span := range spans {
		content, err := os.ReadFile(span.Path)
		if err != nil {
			return err
		}
		if i := bytes.Index(content[:span.End*3/4], []byte("LastVoteTerm")); i >= 0 {
			return s.flip(span.Path, int64(i+len("LastVoteTerm")))
		}
	}
	return s.somewhereIn(filepath.Join(logDir(m), "manifest"), s.flip)
}

func truncateVote(s *Stage, m *cluster.Member) error {
	return s.somewhereIn(filepath.Join(logDir(m), "manifest"), s.truncate)
}

func flipSnapshot(s *Stage, m *cluster.Member) error { return s.inSnapshot(m, s.flip) }

func truncateSnapshot(s *Stage, m *cluster.Member) error { return s.inSnapshot(m, s.truncate) }

// inSnapshot spoils one shard's snapshot, or the file that names it. A power cut
// can also leave older snapshots behind, but nothing reads those.
func (s *Stage) inSnapshot(m *cluster.Member, spoil func(path string, offset int64) error) error {
	pointers, err := filepath.Glob(filepath.Join(m.DataDir, "raft", "snapshots", "*", "current"))
	if len(pointers) == 0 {
		return cmp.Or(err, os.ErrNotExist)
	}
	pointer := pointers[s.within(int64(len(pointers)))]
	content, err := os.ReadFile(pointer)
	if err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(filepath.Dir(pointer), "*.snap"))
	i := slices.IndexFunc(files, func(path string) bool {
		return bytes.Contains(content, []byte(strings.TrimSuffix(filepath.Base(path), ".snap")))
	})
	if i < 0 {
		return cmp.Or(err, os.ErrNotExist)
	}
	return s.somewhereIn(pick(s, []string{files[i], files[i], pointer}), spoil)
}

func (s *Stage) somewhereIn(path string, spoil func(path string, offset int64) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return spoil(path, s.within(info.Size()))
}

// within picks the same fraction of a size, whatever the size is in a replay.
func (s *Stage) within(size int64) int64 { return int64(s.Random.Float64() * float64(size)) }

func (s *Stage) flip(path string, offset int64) error {
	s.Notef("flip a bit at %d in %s", offset, path)
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	content[offset] ^= 1 << s.Random.IntN(8)
	return os.WriteFile(path, content, 0o600)
}

func (s *Stage) truncate(path string, size int64) error {
	s.Notef("truncate %s to %d", path, size)
	return os.Truncate(path, size)
}
