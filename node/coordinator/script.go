package coordinator

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
	"quolist/engine/script"
	"quolist/engine/slot"
	"quolist/engine/span"
	"quolist/router/acl"
)

const (
	// scriptBytes bounds what one script's calls add to a plan.
	scriptBytes = 256 << 20
	// rememberedScripts bounds Coordinator.reach.
	rememberedScripts = 4096
)

var errScriptCalls = errors.New("ERR Script stopped: it wrote over 256 MiB. Nothing was written.") //nolint:staticcheck,revive // a reply

func bySHA(spec *command.Spec) bool { return strings.HasPrefix(spec.Name, "evalsha") }

func scriptSHA(spec *command.Spec, args [][]byte) string {
	if bySHA(spec) {
		return string(bytes.ToLower(args[1]))
	}
	return script.SHA(args[1])
}

func inControl(args ...[]byte) span.Call { return span.Call{Shard: slot.Control, Args: args} }

// runScript runs the current op, an EVAL or a relative, and writes its reply.
// Only its calls go into the plans, so replicas cannot diverge.
func (p *planner) runScript() error {
	count, err := strconv.Atoi(string(p.Args[2]))
	switch {
	case err != nil || strconv.Itoa(count) != string(p.Args[2]):
		p.out.Error("ERR value is not an integer or out of range")
		return nil
	case count > len(p.Args)-3:
		p.out.Error("ERR Number of keys can't be greater than number of args")
		return nil
	case count < 0:
		p.out.Error("ERR Number of keys can't be negative")
		return nil
	}
	sha := scriptSHA(p.spec, p.Args)
	source, ok, err := p.findScript(sha)
	if !ok {
		return err
	}

	c := p.coordinator
	if c.scripts == nil {
		c.scripts = script.NewRunner()
	}
	marks := p.mark(nil)
	run := scriptRun{
		epoch: p.epoch, db: int(p.DB), user: c.passes.User(p.txn.User),
		readOnly: !p.spec.Is(command.Write) || script.ReadOnly(source),
	}
	reply, err := c.scripts.Run(script.Request{
		SHA: sha, Source: source, Keys: p.Args[3 : 3+count], Args: p.Args[3+count:], RESP3: p.out.RESP3, Call: run.call,
	})
	var unheld *unheldError
	switch {
	case err == nil:
		p.out.Buf = append(p.out.Buf, reply...)
	case errors.As(err, &unheld):
		p.widen(sha, unheld.shard)
		return err
	case errors.Is(err, errWaitersFirst):
		return err
	default:
		p.rewind(marks)
		p.out.Error(err.Error())
	}
	return nil
}

// findScript returns the current op's source, caching a new one. If there is
// none to run, it has written the reply.
func (p *planner) findScript(sha string) (source []byte, ok bool, err error) {
	found, err := p.Do(inControl([]byte("_script"), []byte(sha)))
	switch {
	case err != nil:
		return nil, false, err
	case found[0].Kind == '$':
		return found[0].Str, true, nil
	case bySHA(p.spec):
		p.out.Error("NOSCRIPT No matching script. Please use EVAL.")
		return nil, false, nil
	}
	if problem := script.Check(p.Args[1]); problem != nil {
		p.out.Error(problem.Error())
		return nil, false, nil
	}
	err = p.Post(inControl([]byte("_cache"), []byte(sha), p.Args[1]))
	return p.Args[1], err == nil, err
}

// widen has the transaction, and later runs of the script, hold enough for a key
// on the given shard.
func (p *planner) widen(sha string, shard slot.Shard) {
	t, c := p.txn, p.coordinator
	if t.reach = max(t.reach, ownShards); !slices.Contains(t.shards, shard) {
		t.reach, t.strayed = everyShard, append(t.strayed, shard)
	} else if !p.parts[shard].held {
		return // the shard fell silent, which says nothing of the script
	}
	if len(c.reach) >= rememberedScripts {
		clear(c.reach)
	}
	c.reach[sha] = t.reach
}

// scriptRun answers one script's calls.
type scriptRun struct {
	*epoch
	user     *acl.User // nil if it may do anything
	db       int
	readOnly bool
	wrote    bool
	size     int
}

func (r *scriptRun) call(args [][]byte, resp3 bool) ([]byte, error) {
	out := resp.Writer{RESP3: resp3}
	spec, err := command.Lookup(args)
	if err != nil {
		if strings.Contains(err.Error(), "wrong number of arguments") {
			out.Error("ERR Wrong number of args calling Redis command from script")
		} else {
			out.Error("ERR Unknown Redis command called from script")
		}
		return out.Buf, nil //nolint:nilerr // the script may catch it
	}
	if r.user != nil {
		if denial := r.user.Check(spec, args); denial != acl.Allowed {
			out.Error("ERR ACL failure in script: " + denial.Explain(r.user.Name, spec))
			return out.Buf, nil
		}
	}
	keys := spec.KeyIndexes(nil, args)
	changesData := spec.Is(command.Write) && !spec.Is(command.System)
	switch {
	case spec.Is(command.Local):
		r.callLocal(spec, args, &out)
	case spec.Is(command.NoScript | command.Script):
		out.Error(errNotFromScript)
	case r.readOnly && spec.Is(command.Write):
		out.Error("ERR Write commands are not allowed from read-only scripts.")
	case !r.wrote && r.refusesGrowth(spec, args, keys):
		// A script that has begun by taking something may finish, so that
		// consumers can drain a full cluster.
		out.Error(resp.ErrOOM)
	default:
		r.wrote = r.wrote || changesData
		if err = r.charge(spec, args); err == nil {
			err = span.Run(r.epoch, span.Command{Spec: spec, Args: args, DB: r.db, RESP3: resp3}, &out)
		}
	}
	return out.Buf, err
}

const errNotFromScript = "ERR This Redis command is not allowed from script"

func (r *scriptRun) charge(spec *command.Spec, args [][]byte) error {
	if spec.Is(command.Write) {
		for _, arg := range args {
			r.size += len(arg) + 1
		}
	}
	if r.size > scriptBytes {
		return errScriptCalls
	}
	return nil
}

// callLocal answers the commands of a connection that make sense in a script.
func (r *scriptRun) callLocal(spec *command.Spec, args [][]byte, out *resp.Writer) {
	switch {
	case spec.Name == "time":
		out.Array(2)
		out.BulkString(strconv.FormatInt(r.time/1000, 10))
		out.BulkString(strconv.FormatInt(r.time%1000*1000, 10))
	case spec.Name == "ping" && len(args) == 1:
		out.Simple("PONG")
	case spec.Name == "echo", spec.Name == "ping" && len(args) == 2:
		out.Bulk(args[1])
	case spec.Name == "select":
		db, err := strconv.Atoi(string(args[1]))
		if err != nil || db < 0 || db >= keyspace.Databases {
			out.Error("ERR DB index is out of range")
			return
		}
		r.db = db
		out.OK()
	default:
		out.Error(errNotFromScript)
	}
}
