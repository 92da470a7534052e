package dispatch

import (
	"cmp"
	"slices"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/span"
	"quolist/engine/wire"
	"quolist/node/cluster"
)

// route says which shards an item needs.
type route uint8

const (
	anywhere route = iota // a Begin without watches
	oneShard
	spanning
)

// place adds one op's shard to its item's route.
func (p *pipeline) place(it *item, spec *command.Spec, args [][]byte) {
	p.keys = spec.KeyIndexes(p.keys[:0], args)
	home, whole := span.Home(p.m.Owner, spec, args, p.keys)
	if whole {
		it.extend(item{route: oneShard, home: home})
	} else {
		it.route = spanning
	}
}

// extend widens the route to cover another item's.
func (it *item) extend(other item) {
	switch {
	case it.route == anywhere:
		it.route, it.home = other.route, other.home
	case other.route == spanning || other.route == oneShard && other.home != it.home:
		it.route = spanning
	}
}

// reroute places the pending commands by a newer slot map.
func (p *pipeline) reroute(m *cluster.Map) {
	p.m = m
	for i := p.head; i < len(p.items); i++ {
		it := &p.items[i]
		it.route = anywhere
		p.each(i, i+1, func(spec *command.Spec, op *wire.Op) { p.place(it, spec, op.Args) })
	}
}

// unit returns the end and the route of the command or transaction at i.
func (p *pipeline) unit(i int) (end int, whole item) {
	whole = item{route: p.items[i].route, home: p.items[i].home}
	for end = i + 1; end < len(p.items) && p.items[end].flags&wire.Joined != 0; end++ {
		whole.extend(p.items[end])
	}
	if whole.route == anywhere {
		whole.route, whole.home = oneShard, p.m.Owner(0)
	}
	return end, whole
}

// cut chooses what to send next: items [head, end), on one shard or spanning.
// Commands of a shard that is down are left out, so that those before them run.
func (p *pipeline) cut(down func(slot.Shard) bool) (end int, way item) {
	limit := p.head + runLength
	if p.window > 0 {
		limit = p.head + p.window
	}
	firstEnd, first := p.unit(p.head)
	end, runs, spans, last := firstEnd, 1, first.route == spanning, first
	var up []slot.Shard
	reads := 0
	for end < min(limit, len(p.items)) && p.items[end].start-p.items[p.head].start < runBytes {
		if p.items[end].repeats { // most of a long pipeline, and nothing new
			if end++; runs == 1 {
				firstEnd = end
			}
			continue
		}
		next, unit := p.unit(end)
		if p.onlyReads(end, next) {
			if reads++; runs > 1 && reads*cmp.Or(p.replySize, firstReplySize) > readBudget {
				break
			}
		}
		if unit.route == spanning || last.route == spanning || unit.home != last.home {
			if unit.route == oneShard && !slices.Contains(up, unit.home) {
				if down(unit.home) {
					break
				}
				up = append(up, unit.home)
			}
			runs++
		}
		if end, spans, last = next, spans || unit.route == spanning, unit; runs == 1 {
			firstEnd = end
		}
	}
	if runs == 1 || first.route == oneShard && (!spans && runs <= sequentialRuns || down(slot.Control)) {
		return firstEnd, first
	}
	return end, item{route: spanning}
}

// shards lists the data shards that items [from, to) name.
func (p *pipeline) shards(from, to int) []slot.Shard {
	var shards slot.DataShards
	for i := from; i < to; i++ {
		if p.items[i].route == oneShard {
			shards.Add(p.items[i].home)
			continue
		}
		p.each(i, i+1, func(spec *command.Spec, op *wire.Op) {
			p.keys = spec.KeyIndexes(p.keys[:0], op.Args)
			for _, k := range p.keys {
				shards.Add(p.m.Owner(slot.Of(op.Args[k])))
			}
			if spec.Is(command.AllShards) {
				for _, shard := range p.m.Shards {
					shards.Add(shard.ID)
				}
			}
		})
	}
	return shards
}
