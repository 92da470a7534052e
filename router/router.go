// Package router serves Redis clients: it parses their commands, answers those
// that concern only the connection or this process, and hands the rest to
// package dispatch, which runs them on the shards.
//
// Each connection has one goroutine, which works in rounds: admit every command
// that has arrived, then collect and write the replies. Invariants:
//
//   - Replies, and the effects that anyone can see, keep the order of the commands.
//   - Every command passes through conn.admit, which checks the user's rights.
//   - A reply is reported as written only once all of it is in the socket.
//   - A connection that is waiting gives back the buffers that it is not using.
//
// The router holds no data.
package router

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"quolist/engine/command"
	"quolist/node/cluster"
	"quolist/router/acl"
	"quolist/router/dispatch"
)

// Config joins a Router to the rest of its process.
type Config struct {
	Listener   net.Listener // TCP or Unix; the Router closes it
	Dispatcher *dispatch.Dispatcher
	View       *cluster.View
	Version    string
	Advertise  string // the host:port at which clients reach this router
	MaxClients int    // zero for the default
	Log        *slog.Logger

	Users         *acl.Directory
	TLS           *tls.Config   // nil for plaintext
	SlowThreshold time.Duration // of the slow log; zero turns it off

	// Admin runs "QUOLIST args...". Its result is sent as a bulk string. ctx
	// ends when the Router closes.
	Admin func(ctx context.Context, args [][]byte) ([]byte, error)
	// Usage supplies figures for INFO. It must not block.
	Usage func() Usage
	// Live lists the client addresses of the live nodes and routers.
	Live func() []string
}

// Usage is what the whole cluster holds.
type Usage struct {
	UsedMemory, MaxMemory int64
	Keys, Expiring        [command.Databases]int
}

// Router serves the clients of one listener.
type Router struct {
	config     Config
	maxClients int
	loginTime  time.Duration // see maxLoginTime
	started    time.Time
	runID      string
	handlers   []handler // by command.Spec.ID

	commands     atomic.Int64
	rejected     atomic.Int64
	authFailures atomic.Int64
	counters     [stripes][]counters // each by command.Spec.ID
	slow         slowLog

	mu         sync.Mutex
	conns      map[int64]*conn
	lastID     int64
	peakMemory int64
	life       context.Context
	end        context.CancelFunc // called under mu; nothing joins running afterwards
	running    sync.WaitGroup
}

// New returns a Router that accepts nobody until Serve is called.
func New(c Config) *Router {
	life, end := context.WithCancel(context.Background())
	if c.TLS != nil {
		c.TLS = c.TLS.Clone()
		c.TLS.DynamicRecordSizingDisabled = true // sendSealed chooses the records
	}
	r := &Router{
		loginTime:  maxLoginTime,
		slow:       slowLog{threshold: c.SlowThreshold},
		config:     c,
		maxClients: clientLimit(c.MaxClients),
		started:    time.Now(),
		runID:      newRunID(c.Advertise + time.Now().String()),
		handlers:   bindHandlers(),
		conns:      make(map[int64]*conn),
		life:       life,
		end:        end,
	}
	for i := range r.counters {
		r.counters[i] = make([]counters, len(command.All()))
	}
	return r
}

// Serve accepts clients. It returns nil after Close.
func (r *Router) Serve() error {
	go r.watchIsolation()
	go r.watchUsers()
	for failing := false; ; {
		nc, err := r.config.Listener.Accept()
		switch {
		case err == nil:
			failing = false
			r.accept(nc)
		case r.closed():
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accept clients: %w", err)
		default:
			// A shortage of descriptors or memory passes as clients leave.
			if !failing {
				r.config.Log.Warn("cannot accept clients; retrying", "error", err)
			}
			failing = true
			time.Sleep(acceptRetry)
		}
	}
}

func (r *Router) accept(nc net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed() {
		_ = nc.Close()
		return
	}
	if len(r.conns) >= r.maxClients {
		r.rejected.Add(1)
		// A new socket's buffer is empty, so this cannot block.
		_, _ = io.WriteString(nc, "-ERR max number of clients reached\r\n")
		_ = nc.Close()
		return
	}
	r.lastID++
	c, err := newConn(r, r.lastID, nc)
	if err != nil {
		r.config.Log.Warn("cannot serve a client", "client", nc.RemoteAddr(), "error", err)
		_ = nc.Close()
		return
	}
	r.conns[c.id] = c
	r.running.Go(c.serve)
}

// Close stops accepting, lets the commands in flight finish, cancels waiters
// and closes every client. Once ctx ends, replies are no longer waited for.
func (r *Router) Close(ctx context.Context) {
	r.mu.Lock()
	r.end()
	r.mu.Unlock()
	_ = r.config.Listener.Close()

	conns := r.clients()
	for _, c := range conns {
		c.sock.signal(stopped)
	}
	done := make(chan struct{})
	go func() {
		r.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		for _, c := range conns {
			c.sock.kill()
		}
	}
}

func (r *Router) closed() bool { return r.life.Err() != nil }

// clients returns the open connections.
func (r *Router) clients() []*conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.conns))
}

// client returns the connection with the given id, or nil.
func (r *Router) client(id int64) *conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.conns[id]
}

func (r *Router) forget(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.conns, c.id)
}

func (r *Router) isolated() bool { return r.config.Dispatcher.Isolated() > maxIsolation }

// watchIsolation sends clients to look for another router while this one is
// cut off. Connections that never needed a shard stay: they are operators and
// Sentinel clients asking what is wrong.
func (r *Router) watchIsolation() {
	ticker := time.NewTicker(isolationCheck)
	defer ticker.Stop()
	for {
		select {
		case <-r.life.Done():
			return
		case <-ticker.C:
		}
		if !r.isolated() {
			continue
		}
		for _, c := range r.clients() {
			if c.status().usesShards {
				c.sock.signal(stopped)
			}
		}
	}
}
