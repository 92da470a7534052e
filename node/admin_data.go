package node

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"quolist/node/cluster"
	"quolist/node/control"
)

// cutDryRun takes DRY-RUN off the end of args, which must leave from least to most.
func cutDryRun(args []string, least, most int) (operands []string, dryRun bool, err error) {
	if n := len(args); n > least && strings.EqualFold(args[n-1], "DRY-RUN") {
		args, dryRun = args[:n-1], true
	}
	if len(args) > most {
		return nil, false, fmt.Errorf("expected DRY-RUN, not %q", args[most])
	}
	return args, dryRun, nil
}

func parseCount(text string, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%q is not a number from 1 to %d", text, most)
	}
	return n, nil
}

func (p *process) adminShardAdd(ctx context.Context, args []string) (any, error) {
	args, dryRun, err := cutDryRun(args, 1, 1)
	if err != nil {
		return nil, err
	}
	count, err := parseCount(args[0], control.MaxShards)
	if err != nil {
		return nil, err
	}
	return p.control.AddShards(ctx, count, dryRun)
}

func (p *process) adminShardRemove(ctx context.Context, args []string) (any, error) {
	args, dryRun, err := cutDryRun(args, 1, control.MaxShards)
	if err != nil {
		return nil, err
	}
	ids, err := parseShards(args)
	if err != nil {
		return nil, err
	}
	return p.control.Edit(ctx, control.Edit{Op: control.RemoveShards, Shards: ids, DryRun: dryRun})
}

func (p *process) adminSlotMove(ctx context.Context, args []string) (any, error) {
	args, dryRun, err := cutDryRun(args, 2, 2)
	if err != nil {
		return nil, err
	}
	slots, err := cluster.ParseRanges(args[0])
	if err != nil {
		return nil, err
	}
	to, err := parseShard(args[1])
	if err != nil {
		return nil, err
	}
	return p.control.Edit(ctx, control.Edit{Op: control.MoveSlots, Slots: slots, Shard: to, DryRun: dryRun})
}

func (p *process) adminQueueList(ctx context.Context, args []string) (any, error) {
	limit, err := parseCount(args[0], control.MaxQueues)
	if err != nil {
		return nil, err
	}
	return p.control.Queues(ctx, limit), nil
}

// rawReply is a result that is sent as it is, not as JSON.
type rawReply []byte

func (p *process) adminBackupSave(ctx context.Context, _ []string) (any, error) {
	return p.control.StartBackup(ctx, "")
}

func (p *process) adminBackupRestore(ctx context.Context, args []string) (any, error) {
	const longest = 64
	if args[0] == "" || len(args[0]) > longest {
		return nil, fmt.Errorf("a restore's name has from 1 to %d bytes", longest)
	}
	return p.control.StartBackup(ctx, args[0])
}

// adminStream takes a stream, an offset and, for a write, its chunk.
func adminStream(verb control.StreamVerb) func(*process, context.Context, []string) (any, error) {
	return func(p *process, ctx context.Context, args []string) (any, error) {
		offset, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not an offset", args[1])
		}
		q := control.StreamRequest{Stream: args[0], Verb: verb, Offset: offset}
		if verb == control.StreamWrite {
			q.Data = []byte(args[2])
		}
		data, err := p.control.Stream(ctx, q)
		return rawReply(data), err
	}
}
