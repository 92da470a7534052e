package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/node/control"
)

// adminCommand is a subcommand of QUOLIST. Its result is sent as JSON.
type adminCommand struct {
	name, syntax string
	least, most  int // arguments after the name
	run          func(p *process, ctx context.Context, args []string) (any, error)
}

var adminCommands = []adminCommand{
	{"STATUS", "", 0, 0, (*process).adminStatus},
	{"LOCATE", "key", 1, 1, (*process).adminLocate},
	{"TRANSFER-LEADER", "shard node", 2, 2, (*process).adminTransfer},
	{"VERIFY", "[shard ...]", 0, control.MaxShards + 1, (*process).adminVerify},
	{"SNAPSHOT", "", 0, 0, (*process).adminSnapshot},
	{"CONFIG GET", "[name]", 0, 1, (*process).adminConfigGet},
	{"CONFIG SET", "name value [DRY-RUN]", 2, 3, adminEdit(control.Set, 2)},
	{"NODE DRAIN", "node [DRY-RUN]", 1, 2, adminEdit(control.Drain, 1)},
	{"NODE UNDRAIN", "node [DRY-RUN]", 1, 2, adminEdit(control.Undrain, 1)},
	{"NODE REMOVE", "node [DRY-RUN]", 1, 2, adminEdit(control.Remove, 1)},
	{"REBALANCE", "[DRY-RUN]", 0, 1, adminEdit(control.Rebalance, 0)},
	{"SHARD ADD", "count [DRY-RUN]", 1, 2, (*process).adminShardAdd},
	{"SHARD REMOVE", "shard [shard ...] [DRY-RUN]", 1, control.MaxShards + 1, (*process).adminShardRemove},
	{"SLOT MOVE", "slots shard [DRY-RUN]", 2, 3, (*process).adminSlotMove},
	{"QUEUE LIST", "limit", 1, 1, (*process).adminQueueList},
	{"BACKUP SAVE", "", 0, 0, (*process).adminBackupSave},
	{"BACKUP RESTORE", "name", 1, 1, (*process).adminBackupRestore},
	{"BACKUP READ", "stream offset", 2, 2, adminStream(control.StreamRead)},
	{"BACKUP WRITE", "stream offset chunk", 3, 3, adminStream(control.StreamWrite)},
	{"BACKUP CANCEL", "stream offset", 2, 2, adminStream(control.StreamCancel)},
}

func (c adminCommand) usage() string { return strings.TrimSpace(c.name + " " + c.syntax) }

func (p *process) admin(ctx context.Context, raw [][]byte) ([]byte, error) {
	args := make([]string, len(raw))
	for i, arg := range raw {
		args[i] = string(arg)
	}
	var usages []string
	for _, c := range adminCommands {
		usages = append(usages, c.usage())
		name := strings.Fields(c.name)
		if !slices.EqualFunc(name, args[:min(len(name), len(args))], strings.EqualFold) {
			continue
		}
		if args = args[len(name):]; len(args) < c.least || len(args) > c.most {
			return nil, errors.New("usage: QUOLIST " + c.usage())
		}
		if p.view.Load() == nil && c.name != "STATUS" {
			return nil, errNoCluster
		}
		result, err := c.run(p, ctx, args)
		if err != nil {
			return nil, err
		}
		if raw, ok := result.(rawReply); ok {
			return raw, nil
		}
		return json.Marshal(result)
	}
	return nil, errors.New("usage: QUOLIST " + strings.Join(usages, " | "))
}

func (p *process) adminStatus(ctx context.Context, _ []string) (any, error) {
	return p.overview(ctx).Status, nil
}

func (p *process) adminLocate(ctx context.Context, args []string) (any, error) {
	where := cluster.Location{Slot: slot.Of([]byte(args[0]))}
	where.Shard = p.view.Load().Owner(where.Slot)
	for _, s := range p.control.Status(ctx).Shards {
		if s.ID == where.Shard {
			where.Leader = s.Leader
			for _, r := range s.Replicas {
				where.Replicas = append(where.Replicas, r.Node)
			}
		}
	}
	return where, nil
}

func parseShard(text string) (slot.Shard, error) {
	id, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not a shard id", text)
	}
	return slot.Shard(id), nil
}

func (p *process) adminTransfer(ctx context.Context, args []string) (any, error) {
	id, err := parseShard(args[0])
	if err != nil {
		return nil, err
	}
	return cluster.Move{Shard: id, Leader: args[1]}, p.control.TransferLeader(ctx, id, args[1])
}

func parseShards(args []string) ([]slot.Shard, error) {
	ids := make([]slot.Shard, len(args))
	for i, arg := range args {
		var err error
		if ids[i], err = parseShard(arg); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (p *process) adminVerify(ctx context.Context, args []string) (any, error) {
	ids, err := parseShards(args)
	if err != nil {
		return nil, err
	}
	return p.control.Verify(ctx, ids)
}

func (p *process) adminSnapshot(context.Context, []string) (any, error) {
	if p.storage == nil {
		return nil, errors.New("a router holds no data to snapshot")
	}
	return struct{}{}, p.storage.groups.Snapshot()
}

func (p *process) adminConfigGet(_ context.Context, args []string) (any, error) {
	settings := control.Settings(p.view.Load())
	if len(args) == 0 {
		return settings, nil
	}
	value, known := settings[args[0]]
	if !known {
		return nil, control.UnknownSetting(args[0])
	}
	return map[string]string{args[0]: value}, nil
}

// adminEdit runs an edit whose operands, a name and then a value, may be
// followed by DRY-RUN.
func adminEdit(op control.Op, operands int) func(*process, context.Context, []string) (any, error) {
	return func(p *process, ctx context.Context, args []string) (any, error) {
		args, dryRun, err := cutDryRun(args, operands, operands)
		if err != nil {
			return nil, err
		}
		var given [2]string
		copy(given[:], args)
		return p.control.Edit(ctx, control.Edit{Op: op, Name: given[0], Value: given[1], DryRun: dryRun})
	}
}
