package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/backup"
	"quolist/node/cluster"
	"quolist/node/coordinator"
	"quolist/node/fault"
	"quolist/raft/link"
)

// A backup file streams to or from the control group's leader, which makes or
// checks it, in chunks that any process passes on. A stream lives only in that
// leader's memory: after any failure its client starts another.

const (
	// BackupChunk is the most that one request carries.
	BackupChunk = 4 << 20
	// streamIdle is how long a stream outlives its last request.
	streamIdle = 20 * time.Second
	maxStreams = 8
)

// ErrStartAgain begins the text of every error after which a save or restore may
// be started again.
var ErrStartAgain = errors.New("interrupted")

func startAgain(cause error) error { return fmt.Errorf("%w: %w", ErrStartAgain, cause) }

// StreamVerb is what to do to a stream.
type StreamVerb uint8

// The numbers are part of the peer protocol.
const (
	StreamRead   StreamVerb = iota // returns the next chunk of a save; none at its end
	StreamWrite                    // gives a restore its next chunk; none ends and commits it
	StreamCancel                   // frees it at once
)

// StreamRequest is one step of a save or a restore.
type StreamRequest struct {
	Stream string
	Verb   StreamVerb
	Offset int64 // how many bytes have passed, so that a lost chunk is noticed
	Data   []byte
}

// Code implements wire.Message.
func (q *StreamRequest) Code(c *wire.Coder) {
	c.Text(&q.Stream)
	wire.Number(c, &q.Verb)
	wire.Number(c, &q.Offset)
	c.Rest(&q.Data)
}

// BackupStart is the reply to the start of a save or a restore.
type BackupStart struct {
	Stream string `json:"stream,omitempty"`
	// Done says that an earlier attempt at this restore was committed.
	Done    bool         `json:"done,omitempty"`
	Refusal RefusalError `json:"refusal,omitempty"`
}

// askBackup starts the restore that it names or, given no name, a save.
const askBackup = rpc[string, BackupStart](cluster.KindBackup)

// StartBackup starts a save, or a restore if it is given the name that all
// attempts at that restore share.
func (c *Controller) StartBackup(ctx context.Context, restore string) (BackupStart, error) {
	started, err := askBackup.callLeader(ctx, c, slot.Control, restore)
	switch {
	case err != nil:
		return started, startAgain(err)
	case started.Refusal != "":
		return started, started.Refusal
	}
	return started, nil
}

// Stream passes a request to the node that has its stream.
func (c *Controller) Stream(ctx context.Context, q StreamRequest) ([]byte, error) {
	node, _, _ := strings.Cut(q.Stream, "/")
	data, err := c.mesh.Call(ctx, link.ID(node), cluster.KindBackupStream, wire.Encode(&q))
	if errors.Is(err, link.ErrDown) || ctx.Err() != nil {
		err = startAgain(cmp.Or(err, ctx.Err()))
	}
	return data, err
}

// backupStream is a pipe with a client at one end and the work at the other.
type backupStream struct {
	saving bool
	reader *io.PipeReader
	writer *io.PipeWriter
	cancel context.CancelFunc
	idle   *time.Timer
	ended  chan error // the work's result, once

	mu     sync.Mutex
	offset int64
}

type backupStreams struct {
	mu   sync.Mutex
	open map[string]*backupStream
}

func (gs *Groups) serveBackups() {
	gs.backups.open = map[string]*backupStream{}
	askBackup.serve(gs.c.mesh, stepTimeout, gs.startBackup)
	gs.c.mesh.Serve(cluster.KindBackupStream, func(_ link.ID, request []byte) ([]byte, error) {
		var q StreamRequest
		if err := wire.Decode(request, &q); err != nil {
			return nil, err
		}
		return gs.backups.serve(q)
	})
}

func (gs *Groups) startBackup(ctx context.Context, restore string) (BackupStart, error) {
	co := gs.Server.Coordinator()
	if co == nil {
		return BackupStart{}, errNotLeading
	}
	if restore == "" {
		cut, err := co.Cut(ctx)
		if err != nil {
			return BackupStart{}, err
		}
		m := gs.c.view.Load()
		about := backup.About{Taken: fault.Now().UTC(), Cluster: m.ID, Release: gs.Version, DropUnconfirmed: m.Settings.DropUnconfirmed}
		return gs.backups.start(gs.c.mesh.Self(), true, func(ctx context.Context, s *backupStream) error {
			return save(ctx, cut, backup.NewWriter(s.writer, about))
		})
	}
	// A shard builds one set of keys on the side at a time.
	if gs.c.view.Load().Resharding() {
		return BackupStart{Refusal: "slots are moving; nothing was changed; restore when \"quolistctl shard list\" shows none to come"}, nil
	}
	load, err := co.Load(ctx)
	switch {
	case gs.c.view.Load().Restore == restore:
		return BackupStart{Done: true}, nil
	case errors.Is(err, coordinator.ErrNotEmpty):
		return BackupStart{Refusal: RefusalError(err.Error())}, nil
	case err != nil:
		return BackupStart{}, err
	}
	return gs.backups.start(gs.c.mesh.Self(), false, func(ctx context.Context, s *backupStream) error {
		err := loadBackup(ctx, load, s.reader, restore)
		if err != nil {
			go load.Abort(ctx)
		}
		return err
	})
}

func save(ctx context.Context, cut *coordinator.Cut, w *backup.Writer) error {
	for {
		changes, err := cut.Next(ctx)
		if errors.Is(err, io.EOF) {
			return w.Finish()
		} else if err == nil {
			err = w.Add(changes)
		}
		if fault.Point("backup-saving"); err != nil {
			return err
		}
	}
}

func loadBackup(ctx context.Context, load *coordinator.Load, from io.Reader, name string) error {
	r, err := backup.NewReader(from)
	if err == nil {
		err = r.Each(func(changes []byte) error { return load.Add(ctx, changes) })
	}
	if err != nil {
		return err
	}
	fault.Point("backup-loaded")
	err = load.Commit(ctx, func(m *cluster.Map) []byte {
		return nextEntry(m, func(m *cluster.Map) { m.Restore, m.Settings.DropUnconfirmed = name, r.DropUnconfirmed })
	})
	fault.Point("backup-restored")
	return err
}

func (b *backupStreams) start(self link.ID, saving bool, work func(context.Context, *backupStream) error) (BackupStart, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.open) >= maxStreams {
		return BackupStart{Refusal: "too many backups are being saved or restored; try again when one has finished"}, nil
	}
	id := string(self) + "/" + rand.Text()
	ctx, cancel := context.WithCancel(context.Background())
	s := &backupStream{saving: saving, cancel: cancel, ended: make(chan error, 1), idle: time.AfterFunc(streamIdle, func() { b.close(id) })}
	s.reader, s.writer = io.Pipe()
	b.open[id] = s
	go func() {
		err := work(ctx, s)
		if errors.Is(err, coordinator.ErrInterrupted) || err != nil && ctx.Err() != nil {
			err = startAgain(err)
		}
		if s.ended <- err; saving {
			s.writer.CloseWithError(err)
		} else {
			s.reader.CloseWithError(err)
		}
	}()
	return BackupStart{Stream: id}, nil
}

func (b *backupStreams) close(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.open[id]; s != nil {
		delete(b.open, id)
		s.idle.Stop()
		s.cancel()
		s.writer.CloseWithError(errNoStream) // fails the work, whichever end it has
	}
}

var errNoStream = startAgain(errors.New("the stream has ended or lost its place"))

func (b *backupStreams) serve(q StreamRequest) ([]byte, error) {
	b.mu.Lock()
	s := b.open[q.Stream]
	b.mu.Unlock()
	if s == nil || q.Verb == StreamCancel {
		b.close(q.Stream)
		return nil, errNoStream
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.Offset != s.offset || s.saving != (q.Verb == StreamRead) || !s.idle.Stop() {
		return nil, errNoStream
	}
	data, err := s.pass(q.Data)
	moved := int64(len(data) + len(q.Data))
	if s.offset += moved; err != nil || moved == 0 {
		b.close(q.Stream)
	} else {
		s.idle.Reset(streamIdle)
	}
	return data, err
}

// pass moves one chunk through the pipe.
func (s *backupStream) pass(chunk []byte) ([]byte, error) {
	switch {
	case s.saving:
		return io.ReadAll(io.LimitReader(s.reader, BackupChunk))
	case len(chunk) > 0:
		_, err := s.writer.Write(chunk)
		return nil, err
	default:
		_ = s.writer.Close() // it cannot fail
		return nil, <-s.ended
	}
}
