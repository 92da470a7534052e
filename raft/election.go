package raft

import (
	"context"
	"errors"
	"slices"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
)

// A replica without a usable leader polls the voters. If a majority are in
// the same plight, it nominates the best of them, who stands at once. A poll
// changes nothing, so a replica that alone is cut off, frozen or flapping
// disturbs nobody. None of this bears on safety: a nominee must still win an
// ordinary election.
const (
	firstPollRetry = 5 * time.Millisecond // grows to tickInterval

	pollPatience = 50 * time.Millisecond // for the last voters, once a majority have answered
	pollTimeout  = time.Second

	// electionLull is how long after its last step an election counts as over.
	electionLull = 50 * time.Millisecond

	// firstVoterGrace is how long a replica that has just started waits for
	// the first voter, so that leaders begin where the founders put them.
	firstVoterGrace = 300 * time.Millisecond
)

var errDeclined = errors.New("the nominee is unfit, leaving, or in another election")

// poll is sent by a replica that wants an election.
type poll struct {
	Term     uint64
	Resigned bool // the sender will never lead in Term
	Yielding bool // it leads in Term, but is unfit or cut off
}

// standing is the answer to a poll.
type standing struct {
	Term       uint64
	Last       position
	Leading    bool // it leads, and is in a state to
	Leaderless bool
	Electing   bool
	Fit        bool // it can store a vote
	Eligible   bool // it would accept a nomination
}

// nomination tells a voter to stand.
type nomination struct {
	Term     uint64 // the nominee's, when it was chosen
	Highest  uint64 // the highest among the voters
	Yielding bool   // the sender leads in Term, and wants to be replaced
}

// leaderless reports whether this replica would welcome an election.
func (c *core) leaderless() bool {
	if c.leading() != 0 {
		return c.host.Fit() != nil || !c.linkedToMajority()
	}
	leader := c.leader()
	return leader == "" || c.host.mesh.Conn(leader) == nil || c.resigned.Load() == c.raft.CurrentTerm()
}

// electionStep notes that an election is going on until its result is called.
// So a slow disk makes an election take longer, rather than start again.
func (c *core) electionStep() (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.electing++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.electing--
		c.electedLast = time.Now()
	}
}

// electionOver lets the next election start without delay, once there is a leader.
func (c *core) electionOver() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leader() != "" {
		c.electedLast, c.graceEnds = time.Time{}, time.Time{}
	}
}

func (c *core) inGrace() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Before(c.graceEnds)
}

// standing reads several of hashicorp/raft's fields. A mix from before and
// after an election could make its winner look leaderless, so it tries again.
func (c *core) standing() standing {
	for {
		state, leader := c.raft.State(), c.leader()
		s := c.readStanding()
		if state == c.raft.State() && leader == c.leader() && s.Term == c.raft.CurrentTerm() {
			return s
		}
	}
}

func (c *core) readStanding() standing {
	s := standing{Term: c.raft.CurrentTerm(), Leaderless: c.leaderless(), Fit: c.host.Fit() == nil && !c.belowFloor()}
	leading := c.leading() != 0
	s.Leading = leading && !s.Leaderless
	s.Eligible = s.Fit && !leading && !c.host.leaving.Load() && slices.Contains(c.voters(), c.self)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Last = c.tail
	s.Electing = c.leader() == "" && (c.electing > 0 || time.Since(c.electedLast) < electionLull)
	return s
}

// onPoll answers a poll, which may be this replica's leader asking to be replaced.
func (c *core) onPoll(from link.ID, p poll) (standing, error) {
	s := c.standing()
	if from == c.leader() && p.Term >= s.Term && (p.Resigned || p.Yielding) {
		s.Leaderless = true
		if p.Resigned {
			c.resigned.Store(s.Term)
			c.group.review.Raise()
		}
	}
	return s, nil
}

func (g *Group) runElections() {
	for g.elect.Wait(g.ctx) {
		for wait := firstPollRetry; ; wait = min(wait*3/2, tickInterval) {
			c := g.running()
			if c == nil || !c.leaderless() {
				break
			}
			c.seekLeader()
			select {
			case <-g.elect:
			case <-time.After(wait):
			case <-g.ctx.Done():
			}
		}
	}
}

func (c *core) seekLeader() {
	ctx, cancel := context.WithTimeout(c.ctx, pollTimeout)
	defer cancel()
	voters := c.voters()
	p := poll{Term: c.raft.CurrentTerm()}
	p.Resigned = c.raft.State() == hraft.Follower // read after the term: a follower leads only in a later one
	p.Yielding = p.Term != 0 && c.leading() == p.Term && c.leaderless()
	standings := c.pollVoters(ctx, voters, p)
	nominee, n := choose(voters, standings)
	if nominee == "" {
		return
	}
	if _, answered := standings[voters[0]]; !answered && c.inGrace() {
		return
	}
	n.Yielding = p.Yielding && p.Term == n.Term
	// If the nominee declines, the next poll will show why.
	if nominee == c.self {
		_, _ = c.onNomination(c.self, n)
	} else {
		_, _ = ask[bool](ctx, c, nominee, kindNominate, n)
	}
}

func (c *core) pollVoters(ctx context.Context, voters []link.ID, p poll) map[link.ID]standing {
	type answer struct {
		from link.ID
		standing
		err error
	}
	answers := make(chan answer, len(voters))
	for _, id := range voters {
		if id == c.self {
			answers <- answer{id, c.standing(), nil}
			continue
		}
		go func() {
			s, err := ask[standing](ctx, c, id, kindPoll, p)
			answers <- answer{id, s, err}
		}()
	}
	standings := make(map[link.ID]standing)
	var patience <-chan time.Time
	for range voters {
		select {
		case a := <-answers:
			if a.err == nil {
				standings[a.from] = a.standing
			}
		case <-patience:
			return standings
		}
		if patience == nil && len(standings) >= majority(voters) {
			patience = time.After(pollPatience)
		}
	}
	return standings
}

// choose returns the voter to nominate, or "" if there should be no election
// or none could be won. Every replica that polls the same voters chooses the
// same one: the longest log, and among equals the first.
func choose(voters []link.ID, standings map[link.ID]standing) (nominee link.ID, n nomination) {
	var best standing
	leaderless := 0
	for _, id := range voters {
		s := standings[id]
		if s.Leading || s.Electing && s.Fit {
			return "", n
		}
		if s.Leaderless {
			leaderless++
		}
		if s.Eligible && (nominee == "" || best.Last.behind(s.Last)) {
			nominee, best = id, s
		}
		n.Highest = max(n.Highest, s.Term)
	}
	supporters := 0
	for _, s := range standings {
		if s.Fit && !best.Last.behind(s.Last) {
			supporters++
		}
	}
	if min(leaderless, supporters) < majority(voters) {
		return "", n
	}
	n.Term = best.Term
	return nominee, n
}

// onNomination starts an election, unless the nomination is out of date.
func (c *core) onNomination(from link.ID, n nomination) (bool, error) {
	if !c.campaign.TryLock() {
		return false, errDeclined
	}
	defer c.campaign.Unlock()
	s := c.standing()
	wanted := n.Yielding && from == c.leader() || s.Leaderless && !s.Electing
	if !wanted || !s.Eligible || s.Term != n.Term {
		return false, errDeclined
	}
	defer c.electionStep()()
	// TimeoutNow does nothing to a candidate, and only a later term is sure to
	// make it a follower first.
	if c.raft.State() == hraft.Candidate {
		n.Highest = max(n.Highest, s.Term+1)
	}
	if n.Highest > s.Term {
		if _, err := c.follow("", n.Highest); err != nil {
			return false, err
		}
	}
	_, err := step[hraft.TimeoutNowResponse](c, &hraft.TimeoutNowRequest{RPCHeader: header(from)})
	return err == nil, err
}

// resign tells the voters that this replica has stopped, in case it is their
// leader: its links may well stay up.
func (c *core) resign() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel() // the request is sent all the same, and no answer is needed
	for _, id := range c.voters() {
		if id != c.self {
			_, _ = ask[standing](ctx, c, id, kindPoll, poll{Term: c.raft.CurrentTerm(), Resigned: true})
		}
	}
}
