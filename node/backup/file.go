// Package backup reads and writes backup files, a frame at a time.
//
// A file is its magic and version, a frame that describes it, frames of keys, and
// a frame that ends it. A frame is a kind and a length, then a payload. Each of
// these parts is followed by the CRC-32C of all the parts so far, so a length is
// checked before it is used, and a frame cannot go missing or change places.
//
// Invariant: a Reader returns no unchecked byte, and succeeds only on a whole file.
package backup

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"quolist/engine/keyspace"
	"quolist/engine/wire"
	"quolist/raft/vfs"
)

const (
	magic   = "quolist backup\n"
	version = 1

	aboutFrame = 'A' // About, as JSON
	keysFrame  = 'K' // encoded wire.Changes, all of them pieces of values
	endFrame   = 'E' // empty

	frameHead    = 5
	checksumSize = 4
)

// ErrDamaged is wrapped by every report of a file that is not a whole backup.
var ErrDamaged = errors.New("the backup is damaged")

// About describes a backup.
type About struct {
	Taken   time.Time `json:"taken"`
	Cluster string    `json:"cluster"`
	Release string    `json:"release"`
	// DropUnconfirmed is the one cluster setting that says how data is treated.
	DropUnconfirmed bool `json:"drop_unconfirmed"`
}

// Writer writes a backup.
type Writer struct {
	w   io.Writer
	sum uint32
	err error
}

// NewWriter starts a backup. If that fails, so does the next call.
func NewWriter(w io.Writer, about About) *Writer {
	bw := &Writer{w: w}
	var text []byte
	text, bw.err = json.Marshal(about)
	bw.part(binary.LittleEndian.AppendUint32([]byte(magic), version))
	bw.frame(aboutFrame, text)
	return bw
}

// Add writes pieces of values, as a coordinator's Cut yields them.
func (w *Writer) Add(changes []byte) error {
	if len(changes) > 0 {
		w.frame(keysFrame, changes)
	}
	return w.err
}

// Finish makes the backup whole.
func (w *Writer) Finish() error {
	w.frame(endFrame, nil)
	return w.err
}

func (w *Writer) frame(kind byte, payload []byte) {
	w.part(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(payload))))
	w.part(payload)
}

func (w *Writer) part(b []byte) {
	w.sum = vfs.Checksum(w.sum, b)
	for _, b := range [][]byte{b, binary.LittleEndian.AppendUint32(nil, w.sum)} {
		if w.err == nil {
			_, w.err = w.w.Write(b)
		}
	}
}

// Summary is what has been read of a backup.
type Summary struct {
	About
	Keys  int64 `json:"keys"`
	Bytes int64 `json:"bytes"`
}

// Reader reads a backup.
type Reader struct {
	Summary
	r       io.Reader
	sum     uint32
	buffer  bytes.Buffer
	partway bool // through a value
}

// NewReader reads a backup's description.
func NewReader(from io.Reader) (*Reader, error) {
	r := &Reader{r: from}
	head, err := r.part(int64(len(magic)) + 4)
	if (err == nil || errors.Is(err, ErrDamaged)) && !bytes.HasPrefix(r.buffer.Bytes(), []byte(magic)) {
		return nil, fmt.Errorf("%w, or this is not a quolist backup", ErrDamaged)
	}
	if err != nil {
		return nil, err
	}
	if got := binary.LittleEndian.Uint32(head[len(magic):]); got != version {
		return nil, fmt.Errorf("the backup has format %d and this release reads format %d; use the release that wrote it", got, version)
	}
	kind, text, err := r.frame()
	if err == nil && (kind != aboutFrame || json.Unmarshal(text, &r.About) != nil) {
		err = r.damaged("its description is unreadable")
	}
	return r, err
}

// next returns what one Writer.Add was given, valid until the next call, or io.EOF.
func (r *Reader) next() ([]byte, error) {
	kind, changes, err := r.frame()
	switch {
	case err != nil:
		return nil, err
	case kind == endFrame && !r.partway:
		if _, err = io.CopyN(io.Discard, r.r, 1); err == nil {
			err = r.damaged("there is more after its end")
		}
		return nil, err
	case kind != keysFrame:
		return nil, r.damaged("a frame is out of place")
	}
	for c := wire.Decoder(changes); c.More(); {
		var change wire.Change
		if change.Code(&c); c.Failed() || len(change.Op) > 0 {
			return nil, r.damaged("a key is unreadable")
		}
		if r.partway = !change.Last; change.Last && change.Key.DB < keyspace.Databases {
			r.Keys++
		}
	}
	return changes, nil
}

func (r *Reader) frame() (kind byte, payload []byte, err error) {
	head, err := r.part(frameHead)
	if err != nil {
		return 0, nil, err
	}
	kind = head[0]
	payload, err = r.part(int64(binary.LittleEndian.Uint32(head[1:])))
	return kind, payload, err
}

func (r *Reader) part(size int64) ([]byte, error) {
	r.buffer.Reset()
	n, err := io.CopyN(&r.buffer, r.r, size+checksumSize)
	if r.Bytes += n; err == io.EOF { //nolint:errorlint // only the bare value is the end of the file
		return nil, r.damaged("it is cut short")
	} else if err != nil {
		return nil, err
	}
	b := r.buffer.Bytes()
	if r.sum = vfs.Checksum(r.sum, b[:size]); r.sum != binary.LittleEndian.Uint32(b[size:]) {
		return nil, r.damaged("a checksum does not match")
	}
	return b[:size], nil
}

func (r *Reader) damaged(how string) error {
	return fmt.Errorf("%w: %s, at byte %d", ErrDamaged, how, r.Bytes)
}

// Each passes the rest of the backup's keys to add, and checks that it ends well.
func (r *Reader) Each(add func(changes []byte) error) error {
	for {
		changes, err := r.next()
		if err == io.EOF { //nolint:errorlint // only the bare value is the end of the file
			return nil
		}
		if err == nil {
			err = add(changes)
		}
		if err != nil {
			return err
		}
	}
}

// Verify reads a whole backup.
func Verify(from io.Reader) (Summary, error) {
	r, err := NewReader(from)
	if err != nil {
		return Summary{}, err
	}
	err = r.Each(func([]byte) error { return nil })
	return r.Summary, err
}
