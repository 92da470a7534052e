// Package migrate copies keys from a live Redis into a cluster, as a client of both.
//
// Invariants: the source is only read. Each key is copied as it was at one instant,
// though different keys at different ones. A key appears whole: a string by one
// command, and any other by being renamed from a temporary name, which expires if
// the import dies.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"quolist/engine/command"
	"quolist/node/cluster"
)

const (
	// scanBatch keys share each round trip.
	scanBatch = 256
	// MaxNotes is how many notes a Report keeps.
	MaxNotes = 1000
)

// Import describes one run.
type Import struct {
	// Source and Target return a RESP2 client of a database, which Run closes.
	Source, Target func(db int) *redis.Client
	// Databases are those to copy. With none, all that have keys are.
	Databases []int
	Match     string // a pattern that keys must match; empty for all
	Replace   bool   // overwrite keys that the cluster has, instead of skipping them
	DryRun    bool   // write nothing, and report what would be
	Progress  func(Report)
}

// Report is what an import has done.
type Report struct {
	Copied   int64 `json:"copied"`
	Replaced int64 `json:"replaced"` // of those copied
	Skipped  int64 `json:"skipped"`
	// Notes are the first MaxNotes keys that were skipped or lost something.
	Notes []Note `json:"notes"`
}

// Note says what went wrong with a key.
type Note struct {
	DB      int            `json:"db"`
	Key     cluster.Binary `json:"key"`
	Skipped bool           `json:"skipped"`
	Reason  string         `json:"reason"`
}

// key is one key on its way.
type key struct {
	name     string
	kind     *kind // nil once there is nothing more to do
	deadline time.Time
	exists   bool // in the cluster
	staged   string
	groups   int64 // a stream's consumer groups
}

// copier copies one database.
type copier struct {
	*Import
	report         *Report
	db             int
	source, target *redis.Client
	names          *stagingNames
}

var keyspaceLine = regexp.MustCompile(`(?m)^db(\d+):`)

// Run returns what was done, even with an error.
func (im *Import) Run(ctx context.Context) (Report, error) {
	report, names, dbs := Report{Notes: []Note{}}, newStagingNames(), im.Databases
	if len(dbs) == 0 {
		source := im.Source(0)
		info, err := source.Info(ctx, "keyspace").Result()
		if err = errors.Join(err, source.Close()); err != nil {
			return report, fromSource(err)
		}
		for _, match := range keyspaceLine.FindAllStringSubmatch(info, -1) {
			db, _ := strconv.Atoi(match[1]) // it is digits
			dbs = append(dbs, db)
		}
	}
	for _, db := range dbs {
		c := copier{Import: im, report: &report, db: db, source: im.Source(db), target: im.Target(db), names: names}
		if err := errors.Join(c.run(ctx), c.source.Close(), c.target.Close()); err != nil {
			return report, err
		}
	}
	return report, nil
}

func fromSource(err error) error { return wrap("reading from Redis", err) }
func fromTarget(err error) error { return wrap("writing to the cluster", err) }

func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}

func (c *copier) run(ctx context.Context) error {
	seen := map[string]struct{}{} // SCAN may repeat a key
	for cursor := uint64(0); ; {
		names, next, err := c.source.Scan(ctx, cursor, c.Match, scanBatch).Result()
		if err != nil {
			return fromSource(err)
		}
		var batch []*key
		for _, name := range names {
			if _, repeated := seen[name]; !repeated {
				seen[name], batch = struct{}{}, append(batch, &key{name: name})
			}
		}
		if err := c.copyBatch(ctx, batch); err != nil {
			return err
		}
		if c.Progress(*c.report); next == 0 {
			return nil
		}
		cursor = next
	}
}

func (c *copier) note(k *key, skipped bool, reason string) {
	if len(c.report.Notes) < MaxNotes {
		c.report.Notes = append(c.report.Notes, Note{DB: c.db, Key: cluster.Binary(k.name), Skipped: skipped, Reason: reason})
	}
}

func (c *copier) skip(k *key, reason string) {
	k.kind = nil
	c.report.Skipped++
	c.note(k, true, reason)
}

const reasonExists = "the cluster has this key; --replace overwrites it"

func (c *copier) copied(k *key) {
	if c.report.Copied++; k.exists {
		c.report.Replaced++
	}
	if k.groups > 0 {
		c.note(k, false, "the entries were copied, but not the consumer groups")
	}
}

func (c *copier) copyBatch(ctx context.Context, batch []*key) error {
	if c.db >= command.Databases {
		for _, k := range batch {
			c.skip(k, fmt.Sprintf("the cluster has only databases 0 to %d", command.Databases-1))
		}
		return nil
	}
	if err := c.describe(ctx, c.source, batch); err != nil {
		return err
	}
	if err := c.findConflicts(ctx, batch); err != nil {
		return err
	}
	if c.DryRun {
		for _, k := range pending(batch) {
			c.copied(k)
		}
		return nil
	}
	long, err := c.copyShort(ctx, pending(batch))
	for _, k := range long {
		if err == nil {
			err = c.copyLong(ctx, k)
			c.Progress(*c.report)
		}
	}
	return err
}

func pending(keys []*key) (left []*key) {
	for _, k := range keys {
		if k.kind != nil {
			left = append(left, k)
		}
	}
	return left
}

type pipeliner interface{ Pipeline() redis.Pipeliner }

// flush runs a pipeline. Error replies are left with their commands.
func flush(ctx context.Context, p redis.Pipeliner) error {
	commands, err := p.Exec(ctx)
	for _, cmd := range commands {
		if err = cmd.Err(); err != nil && !isReply(err) {
			return err
		}
	}
	if isReply(err) {
		return nil
	}
	return err
}

func isReply(err error) bool {
	_, is := errors.AsType[redis.Error](err)
	return is
}

// describe finds the keys' types and expiry times. The time left is taken rather
// than the instant, since the two servers' clocks may differ.
func (c *copier) describe(ctx context.Context, source pipeliner, keys []*key) error {
	p := source.Pipeline()
	types, ttls := make([]*redis.StatusCmd, len(keys)), make([]*redis.Cmd, len(keys))
	for i, k := range keys {
		types[i], ttls[i] = p.Type(ctx, k.name), p.Do(ctx, "PTTL", k.name)
	}
	if _, err := p.Exec(ctx); err != nil {
		return fromSource(err)
	}
	for i, k := range keys {
		k.kind, k.deadline = kinds[types[i].Val()], time.Time{}
		switch ttl, _ := ttls[i].Int64(); {
		case ttl == -2 || types[i].Val() == "none": // gone since the scan
			k.kind = nil
		case k.kind == nil:
			c.skip(k, fmt.Sprintf("its type, %s, is not supported", types[i].Val()))
		case ttl >= 0:
			k.deadline = time.UnixMilli(time.Now().UnixMilli() + ttl)
		}
	}
	return nil
}

func (c *copier) findConflicts(ctx context.Context, batch []*key) error {
	keys, p := pending(batch), c.target.Pipeline()
	counts := make([]*redis.IntCmd, len(keys))
	for i, k := range keys {
		counts[i] = p.Exists(ctx, k.name)
	}
	if _, err := p.Exec(ctx); err != nil {
		return fromTarget(err)
	}
	for i, k := range keys {
		if k.exists = counts[i].Val() > 0; k.exists && !c.Replace {
			c.skip(k, reasonExists)
		}
	}
	return nil
}
