package raft

import (
	"context"
	"io"
	"time"

	"quolist/raft/wakeup"
)

// A commit waits for whatever the disk has in hand, so a compaction that can afford
// to works in small steps, and leaves the disk and the CPU alone between them.
const (
	snapshotStep = 128 << 10
	restFactor   = 7 // times as long as the step took
	longestRest  = 50 * time.Millisecond

	trimStep = 8 << 20
)

// snapshotWriter gives way to commits, and fails once ctx has ended.
type snapshotWriter struct {
	ctx     context.Context
	trend   *logTrend
	w       io.Writer
	written int       // in this step
	began   time.Time // this step
}

func (s *snapshotWriter) Write(p []byte) (n int, err error) {
	for n < len(p) {
		if err := s.ctx.Err(); err != nil {
			return n, err
		}
		wrote, err := s.w.Write(p[n:min(len(p), n+snapshotStep-s.written)])
		if n += wrote; err != nil {
			return n, err
		}
		if s.written += wrote; s.written == snapshotStep {
			if s.trend.gentle.Load() {
				wakeup.Sleep(s.ctx, min(restFactor*time.Since(s.began), longestRest))
			}
			s.written, s.began = 0, time.Now()
		}
	}
	return n, nil
}

// trimGently is Trim for many segments. Freeing them all at once can stall the disk.
func (h *Host) trimGently(keep int64) {
	for size := h.wal.Size(); size-trimStep > keep && h.trend.gentle.Load(); {
		h.wal.Trim(size - trimStep)
		before := size
		if size = h.wal.Size(); size >= before || !wakeup.Sleep(h.ctx, longestRest) {
			break
		}
	}
	h.wal.Trim(keep)
}
