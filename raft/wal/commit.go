package wal

import (
	"time"

	"quolist/node/fault"
	"quolist/raft/vfs"
	"quolist/raft/wakeup"
)

const (
	// sealDelay is how often an unsealed log is checked for idleness.
	sealDelay = 4 * time.Millisecond
	// retryDelay separates attempts on a failing disk.
	retryDelay = 20 * time.Millisecond
	// opOverhead is what a cached op costs beside its body.
	opOverhead = 96
)

// writer builds frames.
//
// Direct I/O moves whole blocks, so a commit rewrites the earlier frames that
// share its first block, with the same bytes. That is safe if a power cut leaves
// each sector either old or new. Padding every frame instead would multiply
// the size of a log of small commits, and with it the rate of snapshots.
type writer struct {
	buf     []byte   // starts with the head segment's last, partial block
	written int      // bytes of the first queued op that earlier frames hold
	placed  []extent // where the frame put each op that it took
}

// reserve makes buf at least n bytes long, keeping its content.
func (w *writer) reserve(n int) {
	old := w.buf
	switch {
	case n <= len(old):
		return
	case n <= bulkyFrame:
		w.buf = vfs.Aligned(bulkyFrame)
	default:
		w.buf = vfs.Contiguous(maxFrame + vfs.Block)
	}
	copy(w.buf, old)
}

// build encodes as much of ops as one frame at the end of seg can hold. It
// returns the blocks to write, the frame's end, and how many bytes of the last
// op taken are placed if that op is unfinished.
func (w *writer) build(seg *segment, number uint64, ops []op) (blocks []byte, end, partial int) {
	base, limit := alignDown(seg.end), min(seg.Size, seg.end+maxFrame)
	end = seg.end + frameHeaderSize
	w.placed = w.placed[:0]
	from := w.written
	for i := 0; i < len(ops) && limit-end >= minRoom; i++ {
		o := &ops[i]
		k, n := o.kind, min(o.size()-from, limit-end-recordHeaderSize)
		if from > 0 {
			k = kindPiece
		}
		if from+n < o.size() {
			k |= unfinished
			partial = from + n
		}
		size := recordHeaderSize + n
		w.reserve(end + size - base)
		record := w.buf[end-base:][:size]
		o.encode(record[recordHeaderSize:], from)
		finishRecord(record, k, seg.Salt, end)
		w.placed = append(w.placed, extent{seg.seq, uint32(end), uint32(size)})
		end, from = end+size, 0
	}
	w.reserve(end - base)
	finishFrame(w.buf[seg.end-base:end-base], seg.Salt, number)
	blocks = w.buf[:alignUp(end)-base]
	clear(blocks[end-base:])
	return blocks, end, partial
}

// Sync returns once m is durable. The caller commits the queue itself unless
// another caller is doing so, which spares a hand-off between goroutines. The
// only error is ErrClosed.
func (l *Log) Sync(m Mark) error {
	if l.Durable() >= m {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.await(min(m, l.Mark()))
}

func (l *Log) await(m Mark) error {
	for l.Durable() < m {
		switch {
		case l.closed:
			return ErrClosed
		case l.writing:
			l.changed.Wait()
		default:
			l.commit(l.Mark())
		}
	}
	return nil
}

// commit writes one frame holding queued ops up to m, or as many as fit. It
// releases mu meanwhile, and fails only if the log is closed.
func (l *Log) commit(m Mark) bool {
	l.writing, l.busySince = true, time.Now()
	defer func() {
		l.writing, l.busySince = false, time.Time{}
		l.changed.Broadcast()
	}()
	for l.outOfSegments() {
		if l.closed {
			return false
		}
		l.wakeKeeper.Raise()
		l.changed.Wait()
	}
	if l.segments[l.head].full() {
		l.head++
		l.segments[l.head].firstFrame = l.frames
	}
	seg, ops := l.segments[l.head], l.ops[l.Durable()-l.evicted:m-l.evicted]

	l.mu.Unlock()
	blocks, end, partial := l.w.build(seg, l.frames, ops)
	ok := l.persist(seg, blocks, end-seg.end)
	l.mu.Lock()
	if !ok {
		return false
	}

	copy(l.w.buf, blocks[alignDown(end)-alignDown(seg.end):])
	seg.end, l.writeErr = end, nil
	l.frames++
	l.settle(ops, partial)
	wasSealed := l.sealed
	if l.sealed = len(ops) == 0; wasSealed && !l.sealed {
		l.wakeSealer.Raise()
	}
	if l.needsSpare() || len(l.retired) > 0 {
		l.wakeKeeper.Raise()
	}
	return true
}

// persist tries until the blocks are durable or the log is closed. Each
// attempt writes them again, because a failed sync may have marked their pages
// clean, and then a second sync would succeed without storing anything.
func (l *Log) persist(seg *segment, blocks []byte, frameBytes int) bool {
	for {
		start := time.Now()
		_, err := seg.file.WriteAt(blocks, int64(alignDown(seg.end)))
		if err == nil && !fault.Removed("fsync") {
			err = seg.file.Sync()
		}
		if err == nil {
			if l.opts.OnSync != nil {
				l.opts.OnSync(frameBytes, time.Since(start))
			}
			return true
		}
		l.mu.Lock()
		l.writeErr = err
		l.mu.Unlock()
		if !wakeup.Sleep(l.ctx, retryDelay) {
			return false
		}
	}
}

// settle records that the frame just built from ops is durable.
func (l *Log) settle(ops []op, partial int) {
	durable := l.Durable()
	for i, at := range l.w.placed {
		o := &ops[i]
		if s := l.groups[o.group]; o.kind.isEntry() {
			s.place(o.Index, durable+1, at)
		} else {
			s.applySetting(o)
		}
		if i == len(l.w.placed)-1 {
			if l.w.written = partial; partial > 0 {
				break
			}
		}
		l.cacheBytes += o.size() + opOverhead
		durable++
	}
	l.durable.Store(uint64(durable))
	for l.cacheBytes > l.opts.CacheBytes && l.evicted < durable {
		l.cacheBytes -= l.ops[0].size() + opOverhead
		l.ops[0] = op{}
		l.ops = l.ops[1:]
		l.evicted++
	}
}

// sealWhenIdle writes an empty frame once commits have stopped, and then
// sleeps until there is another.
func (l *Log) sealWhenIdle() {
	for l.wakeSealer.Wait(l.ctx) {
		for seen, sealed := uint64(0), false; !sealed && wakeup.Sleep(l.ctx, sealDelay); {
			l.mu.Lock()
			if !l.sealed && !l.writing && !l.closed && l.frames == seen {
				l.commit(l.Durable())
			}
			seen, sealed = l.frames, l.sealed
			l.mu.Unlock()
		}
	}
}
