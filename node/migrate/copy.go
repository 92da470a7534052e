package migrate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"quolist/engine/slot"
)

const (
	// pageElements are read at a time. A value with no more is short.
	pageElements = 1000
	// pagedAttempts are made at a long value that keeps changing. Then it is read in
	// one command, for which Redis pauses and needs memory.
	pagedAttempts = 2
	// stagingTime is how long a temporary key outlives the last write to it.
	stagingTime = 10 * time.Minute
)

// stagingNames makes temporary names in the same slot as their keys, so that the
// rename takes no time.
type stagingNames struct {
	prefix string
	tags   [slot.Count]string
	count  int
}

func newStagingNames() *stagingNames {
	n := &stagingNames{prefix: "quolist:import:" + rand.Text()}
	for i, missing := 0, slot.Count; missing > 0; i++ {
		tag := strconv.Itoa(i)
		if at := slot.Of([]byte(tag)); n.tags[at] == "" {
			n.tags[at] = tag
			missing--
		}
	}
	return n
}

func (n *stagingNames) next(key string) string {
	n.count++
	return fmt.Sprintf("%s:%d{%s}", n.prefix, n.count, n.tags[slot.Of([]byte(key))])
}

// copyShort copies the keys whose value one command reads, and returns the others.
func (c *copier) copyShort(ctx context.Context, keys []*key) (long []*key, err error) {
	reads, writes := c.source.Pipeline(), c.target.Pipeline()
	replies, infos := make([]*redis.Cmd, len(keys)), make([]*redis.Cmd, len(keys))
	for i, k := range keys {
		replies[i] = reads.Do(ctx, k.kind.read(k.name, "", pageElements)...)
		if k.kind == streamKind {
			infos[i] = reads.Do(ctx, "XINFO", "STREAM", k.name)
		}
	}
	if err := flush(ctx, reads); err != nil {
		return nil, fromSource(err)
	}
	var short, direct []*key
	results := map[*key][]*redis.Cmd{}
	for i, k := range keys {
		p, err := k.kind.parse(replies[i].Val(), "", pageElements)
		// Whatever is unusual, such as a key that has just changed its type, takes
		// the careful way. So does a stream whose last ID, just afterwards, is not
		// that of its newest entry.
		if err != nil || replies[i].Err() != nil || p.next != "" || len(p.items) == 0 ||
			k.kind == streamKind && k.takeInfo(infos[i]) != newestID(p.items) {
			long = append(long, k)
			continue
		}
		name := k.name
		if k.kind != stringKind {
			k.staged = c.names.next(k.name)
			name = k.staged
		}
		switch commands, err := k.kind.writes(name, p.items); {
		case err != nil:
			c.skip(k, err.Error())
		case k.kind != stringKind:
			short, results[k] = append(short, k), stage(ctx, writes, k, commands)
		case k.deadline.IsZero() || time.Until(k.deadline) > 0:
			direct, results[k] = append(direct, k), []*redis.Cmd{writes.Do(ctx, append(commands[0], c.setOptions(k)...)...)}
		}
	}
	// Strings take effect here, so an interrupt must not keep them out of the report.
	if err := flush(context.WithoutCancel(ctx), writes); err != nil {
		return nil, fromTarget(err)
	}
	var refused error
	for _, k := range direct {
		switch err := results[k][0].Err(); {
		case err == nil:
			c.copied(k)
		case errors.Is(err, redis.Nil):
			c.skip(k, reasonExists)
		default:
			refused = err
		}
	}
	if refused != nil {
		return nil, errors.Join(fromTarget(refused), c.discard(ctx, short...))
	}
	for _, k := range short {
		if err := c.checkWrites(k, results[k]); err != nil {
			return nil, errors.Join(err, c.discard(ctx, short...))
		}
	}
	return long, c.publish(ctx, short...)
}

// setOptions have SET do what publish does for other types.
func (c *copier) setOptions(k *key) (options []any) {
	if !c.Replace {
		options = append(options, "NX")
	}
	if !k.deadline.IsZero() {
		options = append(options, "PX", max(time.Until(k.deadline).Milliseconds(), 1))
	}
	return options
}

func stage(ctx context.Context, p redis.Pipeliner, k *key, commands [][]any) (results []*redis.Cmd) {
	for _, args := range append(commands, []any{"PEXPIRE", k.staged, stagingTime.Milliseconds()}) {
		results = append(results, p.Do(ctx, args...))
	}
	return results
}

// checkWrites skips a key that a queue policy refuses. Other errors would only
// recur, and end the import.
func (c *copier) checkWrites(k *key, results []*redis.Cmd) error {
	for _, result := range results {
		if err := result.Err(); redis.HasErrorPrefix(err, "QFULL") {
			c.skip(k, err.Error())
			break
		} else if err != nil {
			return fromTarget(err)
		}
	}
	return nil
}

func (c *copier) discard(ctx context.Context, keys ...*key) error {
	ctx, p := context.WithoutCancel(ctx), c.target.Pipeline()
	for _, k := range keys {
		p.Del(ctx, k.staged)
	}
	_, err := p.Exec(ctx)
	return wrap("removing temporary keys, which will expire", err)
}

// publish gives the staged keys that are still wanted their expiry and their names.
func (c *copier) publish(ctx context.Context, keys ...*key) error {
	p, rename := c.target.Pipeline(), "RENAMENX"
	if c.Replace {
		rename = "RENAME"
	}
	results := map[*key]*redis.Cmd{}
	for _, k := range keys {
		if k.kind != nil {
			if k.deadline.IsZero() {
				p.Persist(ctx, k.staged)
			} else {
				p.Do(ctx, "PEXPIRE", k.staged, k.deadline.UnixMilli()-time.Now().UnixMilli())
			}
			results[k] = p.Do(ctx, rename, k.staged, k.name)
		}
		p.Del(ctx, k.staged)
	}
	// An interrupt must not fall between removing a key's expiry and renaming it.
	if err := flush(context.WithoutCancel(ctx), p); err != nil {
		return fromTarget(err)
	}
	for _, k := range pending(keys) {
		switch result, err := results[k].Result(); {
		case redis.HasErrorPrefix(err, "no such key") && !k.deadline.IsZero() && time.Until(k.deadline) < time.Second:
			// It has expired on the way.
		case err != nil:
			return errors.Join(fromTarget(err), c.discard(ctx, keys...))
		case result == int64(0):
			c.skip(k, reasonExists)
		default:
			c.copied(k)
		}
	}
	return nil
}

// copyLong reads a value page by page under WATCH, so as to notice any change.
func (c *copier) copyLong(ctx context.Context, k *key) error {
	for attempt := 0; ; attempt++ {
		k.staged = c.names.next(k.name)
		var err error
		if attempt < pagedAttempts {
			err = c.source.Watch(ctx, func(tx *redis.Tx) error {
				if err := c.stream(ctx, tx, k, pageElements); err != nil || k.kind == nil {
					return err
				}
				_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Exists(ctx, k.name).Err() })
				return fromSource(err)
			}, k.name)
		} else {
			err = c.stream(ctx, c.source, k, math.MaxInt32-1)
		}
		if err == nil {
			return c.publish(ctx, k)
		}
		changed := errors.Is(err, redis.TxFailedErr) || redis.HasErrorPrefix(err, "WRONGTYPE")
		if failed := c.discard(ctx, k); failed != nil || !changed || attempt == pagedAttempts {
			return errors.Join(err, failed)
		}
	}
}

var errLapsed = errors.New("a temporary key was deleted, or expired while the import stood still")

// stream stages a whole value, or leaves k with nothing more to do.
func (c *copier) stream(ctx context.Context, source pipeliner, k *key, count int) error {
	if err := c.describe(ctx, source, []*key{k}); err != nil || k.kind == nil {
		return err
	}
	for cursor, written := "", false; ; {
		p, last, err := readPage(ctx, source, k, cursor, count)
		if err != nil {
			return fromSource(err)
		}
		commands, err := k.kind.writes(k.staged, p.items)
		if err != nil {
			c.skip(k, err.Error())
			return nil
		}
		if last != "" && p.next == "" {
			commands = append(commands, raiseLastID(k.staged, last, p.items)...)
		}
		writes := c.target.Pipeline()
		intact := writes.Exists(ctx, k.staged)
		results := stage(ctx, writes, k, commands)
		if err := flush(ctx, writes); err != nil {
			return fromTarget(err)
		}
		if err := c.checkWrites(k, results); err != nil || k.kind == nil {
			return err
		}
		if written && intact.Val() == 0 {
			return fromTarget(errLapsed)
		}
		if cursor, written = p.next, written || len(commands) > 0; cursor == "" {
			if !written {
				k.kind = nil // it has gone
			}
			return nil
		}
		c.Progress(*c.report)
	}
}

// readPage also returns, for a stream, the highest ID that it had given out before.
func readPage(ctx context.Context, source pipeliner, k *key, cursor string, count int) (p page, lastID string, err error) {
	reads := source.Pipeline()
	var info *redis.Cmd
	if k.kind == streamKind {
		info = reads.Do(ctx, "XINFO", "STREAM", k.name)
	}
	reply := reads.Do(ctx, k.kind.read(k.name, cursor, count)...)
	if _, err := reads.Exec(ctx); errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "no such key") {
		return p, "", nil
	} else if err != nil {
		return p, "", err
	}
	if info != nil {
		lastID = k.takeInfo(info)
	}
	p, err = k.kind.parse(reply.Val(), cursor, count)
	return p, lastID, err
}
