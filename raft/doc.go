// Package raft runs many hashicorp/raft groups in one process, on one shared
// log and one link to each peer. It knows nothing of what the entries mean.
//
// hashicorp/raft decides what is committed and who may lead. This package
// decides when things happen, and must keep these invariants to stay safe:
//
//  1. Appending only buffers. A follower syncs before it acknowledges, and a
//     leader withholds each acknowledgement from hashicorp/raft until its own
//     sync covers the same entries. So both disks work at once, yet whatever
//     is committed is on a majority of them. A leader that is a majority by
//     itself, or is changing who counts, syncs as it appends.
//  2. A proposal is tagged with its reign's term and becomes a no-op if it
//     reaches the log in any other.
//  3. A snapshot is finished only when the log under it is durable, and the
//     log is released only below a finished snapshot.
//  4. A replica that has met damage answers nobody.
//  5. A replica that was dropped and added again neither votes nor stands
//     until its log is as long as the one that it dropped.
//
// hashicorp/raft's timers are long and only a last resort. Elections are
// started from link state (election.go), so there are no leases, and every
// read is confirmed by a majority (confirm.go).
//
// Three parts of hashicorp/raft are not used. Its VerifyLeader counts replies
// to earlier requests. Its leadership transfer can leave a leader refusing
// writes for good. Its snapshot install leaves a stale last index behind, and
// discards entries that the follower has acknowledged.
package raft

import (
	"errors"
	"io"
)

// GroupID names a Raft group.
type GroupID = uint32

// Entry is a committed proposal. Data is never changed or reused.
type Entry struct {
	Index, Term uint64
	Data        []byte
}

// Reign is a period in which one replica proposes and serves reads. One term
// may have several. Index is that of the entry which opened it, and so grows
// from reign to reign across the nodes.
type Reign struct{ Term, Index uint64 }

// StateMachine is what a group replicates.
//
// Apply, Snapshot, Restore and Lead are called one at a time, and so are Lead,
// Next and Follow. A call from one set may overlap one from the other, but
// Follow returns before any entry of a later term is applied.
type StateMachine interface {
	// Apply is called once for each entry, in order. Indexes have gaps.
	Apply(e Entry)
	// Snapshot must be cheap. The function that it returns runs while Apply goes on.
	Snapshot() func(w io.Writer) error
	// Restore replaces the state with a snapshot's.
	Restore(r io.Reader) error
	// Lead starts a reign. Every earlier entry has been applied.
	Lead(r Reign)
	// Follow ends the reign. Entries that it proposed may still be applied.
	Follow()
	// Next is called during a reign, after Group.Wake, for an entry to propose;
	// it may have none. A reign's entries commit in order and without gaps.
	// One goroutine calls Next for all groups, so it must not wait for long.
	Next() (entry []byte, more bool)
}

// Sized is a StateMachine that knows about how many bytes it holds. Size must be
// cheap, and may be called at any time.
type Sized interface{ Size() int64 }

var (
	// ErrNotLeader refuses a request that only a group's leader can serve.
	ErrNotLeader = errors.New("this replica is not the leader")
	// ErrStopped means that the replica was dropped, closed or found damaged.
	ErrStopped = errors.New("this replica has stopped")
	// ErrLagging refuses to rely on a member that is down or behind.
	ErrLagging = errors.New("the member is not live and caught up")
)
