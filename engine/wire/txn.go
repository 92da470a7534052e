package wire

import "quolist/engine/slot"

// Txn asks the coordinator to run ops of one connection, whatever their shards.
// A router resends it to each new coordinator until it is Planned or Refused.
type Txn struct {
	Session SessionID
	ID      uint64
	// Floor is the router's lowest open Txn. Lower ones never run from now on,
	// so the control group need not remember them.
	Floor uint64
	// Ticket is the place in its source's line of a blocking move, or 0.
	Ticket uint64
	// User limits what its scripts may call; see acl.User.Pass.
	User []byte
	Ops  []byte
}

// Code implements Message.
func (t *Txn) Code(c *Coder) {
	Number(c, &t.Session)
	Number(c, &t.ID)
	Number(c, &t.Floor)
	Number(c, &t.Ticket)
	c.Bytes(&t.User)
	c.Bytes(&t.Ops)
}

// Epoch numbers a coordinator's holds. A shard obeys only the highest it has seen.
type Epoch struct {
	Reign  uint64 // grows from one coordinator to the next
	Number uint64
}

// Code implements Message.
func (e *Epoch) Code(c *Coder) {
	Number(c, &e.Reign)
	Number(c, &e.Number)
}

// After reports whether e is newer than other.
func (e Epoch) After(other Epoch) bool {
	return e.Reign > other.Reign || e.Reign == other.Reign && e.Number > other.Number
}

// Key is a key in a database.
type Key struct {
	DB   uint8
	Name []byte
}

// Code implements Message.
func (k *Key) Code(c *Coder) {
	if Number(c, &k.DB); k.DB > maxDB {
		k.DB = 0
		c.Fail()
	}
	c.Bytes(&k.Name)
}

// Step moves a shard to a new epoch: apply the committed plans, release the old
// holds, run what queued behind them, and take the new holds.
type Step struct {
	Epoch     Epoch
	Plans     []Committed
	HoldAll   bool
	HoldSlots SlotRange
	Hold      []Key
}

// Code implements Message.
func (s *Step) Code(c *Coder) {
	s.Epoch.Code(c)
	List(c, &s.Plans)
	c.Bool(&s.HoldAll)
	s.HoldSlots.Code(c)
	List(c, &s.Hold)
}

// StepResult answers a Step or Stage.
type StepResult struct {
	Current bool // false if a newer epoch has taken over
	Full    bool // the shard is at its memory limit
}

// Code implements Message.
func (r *StepResult) Code(c *Coder) {
	c.Bool(&r.Current)
	c.Bool(&r.Full)
}

// Stage logs ops that build a large value in the hidden database, piece by
// piece, for a plan of the same epoch to install.
type Stage struct {
	Epoch Epoch
	Ops   []byte
}

// Code implements Message.
func (s *Stage) Code(c *Coder) {
	s.Epoch.Code(c)
	c.Rest(&s.Ops)
}

// Trial asks a shard's leader what its plan so far would do. Nothing is logged:
// the ops run on an overlay, and give the same results when the plan is applied
// because their keys are held until then.
type Trial struct {
	Epoch Epoch
	Time  int64
	// Many says that more trials are likely, which the sender could run on a replica
	// of its own if that had the holds.
	Many bool
	// Staged is the number of pieces that the replica must have loaded.
	Staged uint32
	// Revision changes when ops are taken back, which outdates any overlay.
	Revision uint64
	// From is the offset of Ops in the plan. 0 starts a new overlay.
	From uint64
	// AskFrom is the offset in the plan from which replies are wanted.
	AskFrom uint64
	Ops     []byte
	// Reads run after Ops and are no part of the plan.
	Reads []byte
}

// Code implements Message.
func (t *Trial) Code(c *Coder) {
	t.Epoch.Code(c)
	Number(c, &t.Time)
	c.Bool(&t.Many)
	Number(c, &t.Staged)
	Number(c, &t.Revision)
	Number(c, &t.From)
	Number(c, &t.AskFrom)
	c.Bytes(&t.Ops)
	c.Bytes(&t.Reads)
}

// TrialResult answers a Trial.
type TrialResult struct {
	Current bool // the epoch's holds are in force
	Restart bool // the overlay is not at From: send the plan from its start
	// Steals says that the plan takes what an earlier command of it added for a
	// waiter. The waiter must be served in between, which no trial can foresee.
	Steals  bool
	Replies []byte
}

// Code implements Message.
func (r *TrialResult) Code(c *Coder) {
	c.Bool(&r.Current)
	c.Bool(&r.Restart)
	c.Bool(&r.Steals)
	c.Rest(&r.Replies)
}

// Plan is one shard's part of an epoch. It cannot fail or block.
type Plan struct {
	Time int64
	// ServeFrom is the offset before which no waiter is served, since the
	// coordinator relied on what those ops did in a Trial.
	ServeFrom uint64
	Cuts      []Cut
	Ops       []byte
}

// Code implements Message.
func (p *Plan) Code(c *Coder) {
	Number(c, &p.Time)
	Number(c, &p.ServeFrom)
	List(c, &p.Cuts)
	c.Rest(&p.Ops)
}

// Cut gives the ops of a plan up to offset End to one Txn, whose router gets
// their replies in a Done event.
type Cut struct {
	Session SessionID
	ID      uint64
	End     uint64
}

// Code implements Message.
func (cut *Cut) Code(c *Coder) {
	Number(c, &cut.Session)
	Number(c, &cut.ID)
	Number(c, &cut.End)
}

// Committed is an encoded Plan with its place in the control group's log.
type Committed struct {
	Shard slot.Shard
	Index uint64
	Plan  []byte
}

// Code implements Message.
func (p *Committed) Code(c *Coder) {
	Number(c, &p.Shard)
	Number(c, &p.Index)
	c.Bytes(&p.Plan)
}

// Commit decides an epoch. Once it is in the control group's log, every
// coordinator delivers its plans until the shards have them.
type Commit struct {
	// Term voids the commit if it is logged in another term, when its holds may
	// have been released.
	Term uint64
	// Control is a membership change to make with the plans. If it does not take
	// effect, neither do they.
	Control []byte
	// Delivered gives, without plans, the newest Index that each shard has
	// applied. A shard that is not listed has been removed.
	Delivered []Committed
	// Plans get their Index from the log.
	Plans    []Committed
	Verdicts []Verdict
}

// Code implements Message.
func (m *Commit) Code(c *Coder) {
	Number(c, &m.Term)
	c.Bytes(&m.Control)
	List(c, &m.Delivered)
	List(c, &m.Plans)
	List(c, &m.Verdicts)
}

// Verdict settles one Txn.
type Verdict struct {
	Session SessionID
	Floor   uint64
	Event   Event // Planned or Refused
}

// Code implements Message.
func (v *Verdict) Code(c *Coder) {
	Number(c, &v.Session)
	Number(c, &v.Floor)
	v.Event.Code(c)
}
