package cluster

import "quolist/raft/link"

// The link messages about membership. The numbers are part of the peer protocol.
const (
	KindMap link.Kind = 48 + iota
	KindFull
	KindGossip   // a stream
	KindDiscover // a stream
	KindReport
	KindEdit
	KindTransfer
	KindMark
	KindHash
	KindSpare // a stream
	KindQueues
	KindBackup
	KindBackupStream
)
