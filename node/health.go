package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"quolist/node/control"
	"quolist/router"
)

var errNoCluster = errors.New("this process has not found its cluster yet; its log says what it is waiting for")

func (p *process) healthHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", p.readyz)
	return mux
}

// readyz says whether clients should be sent here. A shard without a leader is
// listed but does not count, since every process would be unready at once.
func (p *process) readyz(w http.ResponseWriter, _ *http.Request) {
	var running, member, leaders error
	if p.stopping.Load() {
		running = errors.New("shutting down")
	}
	if m := p.view.Load(); m == nil || p.storage != nil && m.Node(p.self.ID) == nil {
		member = errNoCluster
	}
	shards := p.dispatcher.Ready()
	if shards != nil && p.dispatcher.Isolated() > 0 {
		leaders = errors.New("no leader can be reached")
	}
	var body strings.Builder
	status := http.StatusOK
	for _, check := range []struct {
		name     string
		err      error
		required bool
	}{{"running", running, true}, {"cluster", member, true}, {"leaders", leaders, true}, {"all-shards", shards, false}} {
		switch {
		case check.err == nil:
			fmt.Fprintf(&body, "ok   %s\n", check.name)
		case check.required:
			status = http.StatusServiceUnavailable
			fmt.Fprintf(&body, "fail %s: %v\n", check.name, check.err)
		default:
			fmt.Fprintf(&body, "warn %s: %v\n", check.name, check.err)
		}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, body.String())
}

// The cluster's usage is fetched this often, or sooner while it is being read.
const (
	usageIdleInterval = 2 * time.Second
	usageBusyInterval = 50 * time.Millisecond
)

// usageCache lets INFO answer without waiting for any peer.
type usageCache struct {
	latest atomic.Pointer[router.Usage]
	wanted chan struct{}
}

func (u *usageCache) get() router.Usage {
	select {
	case u.wanted <- struct{}{}:
	default:
	}
	if latest := u.latest.Load(); latest != nil {
		return *latest
	}
	return router.Usage{}
}

func (u *usageCache) refresh(ctx context.Context, c *control.Controller) {
	for {
		u.latest.Store(new(router.Usage(c.Usage(ctx))))
		time.Sleep(usageBusyInterval)
		select {
		case <-ctx.Done():
			return
		case <-u.wanted:
		case <-time.After(usageIdleInterval):
		}
	}
}
