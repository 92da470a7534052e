package wal

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"quolist/raft/vfs"
)

const (
	manifestName  = "manifest"
	manifestMagic = "quolist log\n"
	segmentSuffix = ".seg"
)

// manifest says which files make up the log. It lists spares before they are
// needed, so that moving on to one is an ordinary commit.
type manifest struct {
	FirstFrame uint64    `json:"first_frame"` // of Segments[0]
	Segments   []listing `json:"segments"`    // in log order
	// Settings are as of some durable frame. Replaying the segments over them
	// gives the newest, wherever among them that frame is.
	Settings []setting `json:"settings"`
}

type listing struct {
	File uint64 `json:"file"` // a recycled segment keeps its number
	Size int    `json:"size"`
	Salt uint64 `json:"salt"`
}

type setting struct {
	Group uint32 `json:"group"`
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// segment is one use of a segment file.
type segment struct {
	listing
	path string
	file vfs.File

	seq        uint64 // counts segments in log order from 1, since Open
	firstFrame uint64
	end        int  // of the durable frames; changed by the writer under Log.mu
	freeAt     Mark // once retired: what must be durable before it is reused
}

func (s *segment) full() bool { return s.Size-s.end < frameHeaderSize+minRoom }

func (l *Log) segment(seq uint64) *segment { return l.segments[seq-l.segments[0].seq] }

func (l *Log) segmentPath(file uint64) string {
	return filepath.Join(l.dir, fmt.Sprintf("%08d%s", file, segmentSuffix))
}

func (l *Log) manifestPath() string { return filepath.Join(l.dir, manifestName) }

func closeSegments(lists ...[]*segment) (err error) {
	for _, seg := range slices.Concat(lists...) {
		err = errors.Join(err, seg.file.Close())
	}
	return err
}

// describe returns the manifest of the log with these spares added.
func (l *Log) describe(spares []*segment) manifest {
	var m manifest
	for i, seg := range slices.Concat(l.retired, l.segments, spares) {
		if i == 0 {
			m.FirstFrame = seg.firstFrame
		}
		m.Segments = append(m.Segments, seg.listing)
	}
	for id, s := range l.groups {
		for key, value := range s.settings {
			m.Settings = append(m.Settings, setting{id, []byte(key), value})
		}
	}
	return m
}

func (l *Log) writeManifest(m manifest) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return vfs.WriteRecord(l.fs, l.manifestPath(), manifestMagic, version, data)
}

func (l *Log) readManifest() (m manifest, err error) {
	data, err := vfs.ReadRecord(l.fs, l.manifestPath(), manifestMagic, version)
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, vfs.Damaged(l.manifestPath(), "%v", err)
	}
	for _, s := range m.Segments {
		if s.Size < minSegmentBytes || s.Size > maxSegmentBytes || s.Size%vfs.Block != 0 {
			return m, vfs.Damaged(l.manifestPath(), "segment %d has the impossible size %d", s.File, s.Size)
		}
	}
	return m, nil
}
