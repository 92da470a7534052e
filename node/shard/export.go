package shard

import (
	"errors"
	"time"

	"quolist/engine"
	"quolist/engine/wire"
	"quolist/raft/link"
)

// exportTime is how long an export outlives its last request.
const exportTime = 30 * time.Second

var errNoExport = errors.New("this replica does not have the export")

// serveExport reads from this node's replica, whether it leads or not, so that a
// copy survives a change of leader.
func (s *Server) serveExport(_ link.ID, request []byte) ([]byte, error) {
	var env wire.Envelope
	var export wire.Export
	if wire.Decode(request, &env) != nil || wire.Decode(env.Body, &export) != nil {
		return nil, wire.ErrMalformed
	}
	var result wire.ExportResult
	var ok bool
	s.inspect(env.Shard, func(e *engine.Shard) { result, ok = e.Export(&export) })
	if !ok {
		return nil, errNoExport
	}
	drop := func() {
		s.inspect(env.Shard, func(e *engine.Shard) { e.DropExport(export.ID) })
		s.exports.Delete(export.ID)
	}
	if old, found := s.exports.Swap(export.ID, time.AfterFunc(exportTime, drop)); found {
		if timer, ok := old.(*time.Timer); ok {
			timer.Stop()
		}
	}
	return wire.Encode(&result), nil
}
