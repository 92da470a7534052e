// Package nemesis holds the faults that are done to a cluster under load.
//
// To add one, write a func(*Stage) and list it in All. It does its damage, says
// whose clients may notice, and holds; Inject repairs everything afterwards.
// Victims are chosen by role, such as a shard's leader, so that a seed replays
// the same story even if leaders end up elsewhere.
package nemesis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"quolist/test/cluster"
	"quolist/test/faults/history"
	"quolist/test/proc"
)

// Fault is one kind of trouble.
type Fault struct {
	Name string
	Do   func(*Stage)
}

// All lists every fault.
var All = []Fault{
	{"kill-leader", killLeader},
	{"kill-router", killRouter},
	{"kill-majority", killMajority},
	{"kill-at-step", killAtStep},
	{"kill-before-reply", killBeforeReply},
	{"power-cut", powerCut},
	{"terminate", terminate},
	{"transfer-leaders", transferLeaders},
	{"freeze-leader", freezeLeader},
	{"freeze-router", freezeRouter},
	{"freeze-past-session", freezePastSession},
	{"kill-in-snapshot", killInSnapshot},
	{"freeze-in-snapshot", freezeInSnapshot},
	{"kill-in-install", killInInstall},
	{"freeze-in-install", freezeInInstall},

	{"isolate-leader", isolateLeader},
	{"isolate-frozen-leader", isolateFrozenLeader},
	{"isolate-all", isolateAll},
	{"isolate-for-long", isolateForLong},
	{"cut-inbound", cutInbound},
	{"cut-outbound", cutOutbound},
	{"cut-two-nodes", cutTwoNodes},
	{"cut-router-from-leader", cutRouterFromLeader},
	{"flap", flap},

	{"flip-log", damaging(flipLog)},
	{"truncate-log", damaging(truncateLog)},
	{"flip-vote", damaging(flipVote)},
	{"truncate-vote", damaging(truncateVote)},
	{"flip-snapshot", damaging(flipSnapshot)},
	{"truncate-snapshot", damaging(truncateSnapshot)},
	{"damage-deciding-voter", deciding(flipLog)},
	{"wipe-deciding-voter", deciding(wipe)},
	{"disk-full", failingDisk("full")},
	{"fsync-error", failingDisk("fsync-error")},
	{"slow-disk", failingDisk("slow 2s")},
	{"all-disks-full", allDisksFull},
	{"step-clocks", stepClocks},

	{"join-and-remove", joinAndRemove},
	{"move-slots", moveSlots},
	{"kill-in-slot-move", killInSlotMove},
	{"add-and-remove-shard", addAndRemoveShard},
}

// Named returns the faults with the given names, in that order.
func Named(t proc.T, names ...string) (faults []Fault) {
	t.Helper()
	for _, name := range names {
		i := slices.IndexFunc(All, func(f Fault) bool { return f.Name == name })
		if i < 0 {
			t.Fatalf("no fault is named %q", name)
		}
		faults = append(faults, All[i])
	}
	return faults
}

// Stage is where one fault plays out, on the test's goroutine. The cluster has
// Options.Faults, Options.Partitions and a router.
type Stage struct {
	*cluster.Cluster
	T      proc.T
	Random *rand.Rand

	history *history.History
	fault   string
	outages []history.Outage
	repairs []func()
}

// Inject does a fault to a healthy cluster, and returns when it is healthy again.
func (f Fault) Inject(t proc.T, c *cluster.Cluster, h *history.History, random *rand.Rand) {
	t.Helper()
	s := &Stage{Cluster: c, T: t, Random: random, history: h, fault: f.Name}
	defer s.endOutages()
	s.Notef("begins")
	f.Do(s)
	s.Notef("repairs")
	for _, repair := range s.repairs {
		repair()
	}
	s.Heal()
	s.StartAll()
	s.Notef("is over")
}

func (s *Stage) endOutages() {
	for _, o := range s.outages {
		o.To = s.history.Now()
		// Only what it was doing a whole SessionTime before the end can be undone.
		lost := history.Outage{Member: o.Member, Severity: history.Lost, From: o.From, To: o.To - history.SessionTime}
		if o.Severity >= history.Away && lost.To > lost.From {
			o.Severity = history.CutOff
			s.history.Excuse(lost)
		}
		s.history.Excuse(o)
	}
}

// Notef records a step in the history.
func (s *Stage) Notef(format string, args ...any) {
	s.history.Note(s.fault, fmt.Sprintf(format, args...))
}

// Excuse waives promises to the members' clients, from now until the cluster has
// recovered. Every other client must notice nothing but a pause.
func (s *Stage) Excuse(severity history.Severity, members ...*cluster.Member) {
	for _, m := range members {
		s.outages = append(s.outages, history.Outage{Member: m.Name, Severity: severity, From: s.history.Now()})
	}
}

// Hold lets the load run for a random time in a range of milliseconds.
func (s *Stage) Hold(least, most int) {
	time.Sleep(time.Duration(least+s.Random.IntN(most-least+1)) * time.Millisecond)
}

// Later registers a repair that healing the network and starting every process
// does not make.
func (s *Stage) Later(repair func()) { s.repairs = append(s.repairs, repair) }

// SomeLeader returns the leader of a random group, the control group included.
func (s *Stage) SomeLeader() *cluster.Member {
	s.T.Helper()
	return s.leaderAmong(s.Status().Shards)
}

// DataLeader returns the leader of a random shard that holds keys.
func (s *Stage) DataLeader() *cluster.Member {
	s.T.Helper()
	return s.leaderAmong(s.Status().Shards[1:])
}

func (s *Stage) leaderAmong(shards []cluster.Shard) *cluster.Member {
	s.T.Helper()
	shard := pick(s, shards).ID
	m := s.Leader(shard)
	s.Notef("%s leads shard %d", m.Name, shard)
	return m
}

// Kill cuts the members' power.
func (s *Stage) Kill(members ...*cluster.Member) {
	for _, m := range members {
		s.Notef("kill %s", m.Name)
		s.dies(m.Kill, m)
	}
}

// dies runs a function that returns when the members are dead.
func (s *Stage) dies(death func(), members ...*cluster.Member) {
	s.Excuse(history.CutOff, members...)
	from := s.history.Now()
	death()
	for _, m := range members {
		s.history.Excuse(history.Outage{Member: m.Name, Severity: history.Lost, From: from, To: s.history.Now()})
	}
}

// Freeze stops a member until the repair.
func (s *Stage) Freeze(m *cluster.Member) {
	s.Excuse(history.Away, m)
	s.Notef("freeze %s", m.Name)
	m.Freeze()
	s.Later(m.Thaw)
}

func pick[T any](s *Stage, from []T) T { return from[s.Random.IntN(len(from))] }
