package ctl

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"quolist/node/backup"
	"quolist/node/cli"
	"quolist/node/control"
	"quolist/raft/vfs"
	"quolist/raft/wakeup"
)

const (
	// chunkTimeout allows for a chunk that has to be replicated, or that commits a restore.
	chunkTimeout = time.Minute
	// A save or restore is given up when it has been interrupted this often.
	backupAttempts = 10
	backupPause    = 500 * time.Millisecond
)

func (a *app) backupCommand() *cobra.Command {
	verb := func(name, short, done string, run func(cmd *cobra.Command, path string) (backup.Summary, error)) *cobra.Command {
		return &cobra.Command{
			Use: name + " FILE", Short: short, Args: cobra.ExactArgs(1),
			RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
				s, err := run(cmd, args[0])
				if err != nil {
					return err
				}
				return a.print(cmd, s, fmt.Sprintf("%s: %d keys in %s, taken %s\n", done, s.Keys, size(s.Bytes), s.Taken.Format(time.RFC3339)))
			}),
		}
	}
	return cli.Group("backup", "Save, verify and restore backups",
		verb("save", "Save all keys as they are at one instant, without stopping the cluster", "saved", a.save),
		verb("verify", "Check a backup file; needs no cluster", "ok", verifyFile),
		verb("restore", "Load a backup into an empty cluster of any shape, all at once", "restored", a.restore),
	)
}

func verifyFile(_ *cobra.Command, path string) (backup.Summary, error) {
	f, err := os.Open(path)
	if err != nil {
		return backup.Summary{}, err
	}
	defer func() { _ = f.Close() }()
	summary, err := backup.Verify(bufio.NewReader(f))
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return summary, err
}

// save replaces the file only with a whole backup that is on disk.
func (a *app) save(cmd *cobra.Command, path string) (summary backup.Summary, err error) {
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return summary, fmt.Errorf("%s is not a regular file", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*") // for its owner only
	if err != nil {
		return summary, err
	}
	defer func() { _, _ = draft.Close(), os.Remove(draft.Name()) }()
	err = a.streaming(cmd, draft, []string{"BACKUP", "SAVE"}, func(s *stream) error {
		if err := draft.Truncate(0); err != nil {
			return err
		}
		out := bufio.NewWriterSize(draft, control.BackupChunk)
		if summary, err = backup.Verify(io.TeeReader(s, out)); err != nil {
			return err
		}
		return out.Flush()
	})
	if err == nil {
		err = draft.Sync()
	}
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return summary, err
	}
	return summary, vfs.OS{}.SyncDir(filepath.Dir(path))
}

func (a *app) restore(cmd *cobra.Command, path string) (backup.Summary, error) {
	// The cluster checks the file too, but only as it takes it in.
	summary, err := verifyFile(cmd, path)
	if err != nil {
		return summary, fmt.Errorf("%w; nothing was changed", err)
	}
	f, err := os.Open(path)
	if err != nil {
		return summary, err
	}
	defer func() { _ = f.Close() }()
	return summary, a.streaming(cmd, f, []string{"BACKUP", "RESTORE", rand.Text()}, func(s *stream) error {
		for chunk := make([]byte, control.BackupChunk); ; {
			n, err := f.Read(chunk)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			if _, err := s.request("WRITE", string(chunk[:n])); err != nil || n == 0 {
				return err
			}
			s.advance(n)
		}
	})
}

// streaming starts a stream and has work use it, from the start of the file. If
// the stream is interrupted it starts another, through whichever node answers.
func (a *app) streaming(cmd *cobra.Command, file io.Seeker, start []string, work func(*stream) error) error {
	ctx, w := cmd.Context(), watcher{client: a.client}
	for attempt := 1; ; attempt++ {
		if _, err := w.status(ctx); err != nil && attempt == 1 {
			return err
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		s := &stream{cmd: cmd, client: w.client, shown: time.Now()}
		started, err := ask[control.BackupStart](ctx, w.client, replyTimeout, start...)
		if s.id, s.failed = started.Stream, err != nil; err == nil && !started.Done {
			if err = work(s); err != nil {
				s.cancel()
			}
		}
		refusal, refused := errors.AsType[replyError](err)
		if !s.failed || refused && !strings.HasPrefix(string(refusal), control.ErrStartAgain.Error()) || attempt == backupAttempts {
			return err
		}
		if !wakeup.Sleep(ctx, backupPause) {
			return err
		}
		cmd.PrintErrf("%v; starting again\n", err)
	}
}

// stream is a backup on its way from or to the cluster.
type stream struct {
	cmd    *cobra.Command
	client Client
	id     string
	offset int64
	unread []byte
	failed bool // a request did, as opposed to the file
	shown  time.Time
}

func (s *stream) request(verb string, data ...string) ([]byte, error) {
	args := append([]string{"BACKUP", verb, s.id, strconv.FormatInt(s.offset, 10)}, data...)
	reply, err := s.client.within(s.cmd.Context(), chunkTimeout, args)
	s.failed = err != nil
	return reply, err
}

func (s *stream) advance(n int) {
	if s.offset += int64(n); time.Since(s.shown) > time.Second {
		s.shown = time.Now()
		s.cmd.PrintErrf("%s copied\n", size(s.offset))
	}
}

func (s *stream) Read(p []byte) (n int, err error) {
	if len(s.unread) == 0 {
		if s.unread, err = s.request("READ"); err != nil {
			return 0, err
		} else if len(s.unread) == 0 {
			return 0, io.EOF
		}
		s.advance(len(s.unread))
	}
	n = copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) cancel() {
	// A stream that is not cancelled times out.
	_, _ = s.client.within(context.WithoutCancel(s.cmd.Context()), time.Second, []string{"BACKUP", "CANCEL", s.id, "0"})
}
