package router

import (
	"syscall"
	"time"

	"quolist/router/request"
)

// Limits that a client can meet. docs/limits.md describes them for users.
const (
	maxElement   = 128 << 20
	maxRequest   = 256 << 20
	maxArguments = 4 << 20
	maxLine      = 64 << 10

	// maxReadAhead bounds the input that is taken in, but not run, from a client
	// that is parked or is not reading its replies. It must exceed maxRequest.
	maxReadAhead = 512 << 20
	// maxStall is how long a client with unread replies may neither read nor send.
	maxStall = 60 * time.Second

	// A transaction is one unit of work, so it is bounded like one request.
	maxQueuedBytes     = maxRequest
	maxQueuedArguments = maxArguments

	// maxMailBytes bounds the pub/sub messages waiting behind those being
	// written. A single larger message is let through.
	maxMailBytes     = 32 << 20
	maxSubscriptions = 1 << 20
	maxLabel         = 64 << 10 // CLIENT SETNAME and SETINFO values

	// A connection that has not logged in may send only what a login takes, and
	// is closed after maxLoginTime, which also bounds a TLS handshake.
	strangerArguments = 10
	strangerElement   = 16 << 10
	strangerReadAhead = 64 << 10
	strangerCommands  = 16 // in a round
	maxLoginTime      = 10 * time.Second
	// maxLoginQueue is how long a login waits for its password to be checked.
	maxLoginQueue = 5 * time.Second

	defaultMaxClients = 65536
	reservedFiles     = 1024 // descriptors left for the log, snapshots, peers and HTTP
)

// Pacing, which clients see only as back-pressure.
const (
	// A round stops taking commands once it holds this many, or this many bytes
	// of them and of the router's own replies. The rest waits in the socket.
	roundCommands = 8192
	roundBytes    = 1 << 20

	// chunkSize is the size of the pooled buffers for reading and writing.
	chunkSize = 64 << 10
	// A waiting connection keeps no buffer with more than this much to spare.
	keptBytes = 2 << 10
	keptTurns = 64

	// maxLinger is how long a peer gets to acknowledge its last replies.
	maxLinger = time.Second
	// maxIsolation is how long a router that reaches no leader keeps its clients.
	// It is above the time after which commands fail, so that they get their errors.
	maxIsolation   = 3 * time.Second
	isolationCheck = 250 * time.Millisecond
	acceptRetry    = 50 * time.Millisecond
)

var (
	requestLimits  = request.Limits{Element: maxElement, Request: maxRequest, Arguments: maxArguments, Line: maxLine}
	strangerLimits = request.Limits{Element: strangerElement, Request: maxLine, Arguments: strangerArguments, Line: maxLine}
)

// clientLimit lowers the wanted number of connections to what the process may
// open, so that clients can never take the descriptors that storage needs.
func clientLimit(wanted int) int {
	if wanted <= 0 {
		wanted = defaultMaxClients
	}
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return wanted
	}
	return int(min(uint64(wanted), files.Cur-min(reservedFiles, files.Cur/2)))
}
