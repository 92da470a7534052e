// Package web is a process's HTTP interface: health checks, metrics, the status
// page and profiles.
//
// Invariants: no request changes anything. A request that is not trusted gets
// only health, and metrics that name no key. However many requests come, the
// peers are asked at a bounded rate.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"quolist/node/cluster"
	"quolist/node/control"
	"quolist/node/metrics"
)

// Check is one condition of readiness.
type Check struct {
	Name string
	Err  error
	// Advisory checks are listed, but never make the process unready.
	Advisory bool
}

// Config says where the answers come from.
type Config struct {
	Name, Version string
	Log           *slog.Logger
	Pprof         bool

	Checks   func() []Check
	Overview func(context.Context) control.Overview
	Queues   func(ctx context.Context, limit int) cluster.Queues
	// Collectors are served to anyone.
	Collectors []prometheus.Collector

	// NeedsLogin reports whether a password is set, and Authorized whether a
	// request carries an administrator's.
	NeedsLogin func() bool
	Authorized func(*http.Request) bool
}

type server struct {
	Config
	overview cache[control.Overview]
	queues   cache[cluster.Queues]
}

//go:embed assets
var assets embed.FS

// policy lets the page load its own files and nothing else. With Trusted Types
// required, the browser refuses to turn any string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler returns the whole interface. Its requests to peers end with ctx.
func Handler(ctx context.Context, c Config) http.Handler {
	s := &server{Config: c}
	s.overview.fetch = func(control.Overview, float64) control.Overview { return c.Overview(ctx) }
	s.queues.fetch = func(earlier cluster.Queues, seconds float64) cluster.Queues {
		return present(c.Queues(ctx, queueLimit), earlier, seconds)
	}
	page, _ := fs.Sub(assets, "assets") // fails only for a malformed name

	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.readyz)
	mux.Handle("GET /metrics", s.metrics())
	mux.Handle("GET /", s.private(http.FileServerFS(page).ServeHTTP))
	mux.Handle("GET /status.json", s.private(s.status))
	if c.Pprof {
		mux.Handle("GET /debug/pprof/", s.private(pprof.Index))
		mux.Handle("GET /debug/pprof/profile", s.private(pprof.Profile))
		mux.Handle("GET /debug/pprof/trace", s.private(pprof.Trace))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// trusted reports whether r may see key names. With no password that is whoever
// could use the client port, which is then on loopback. The Host must be local
// too, or any web site could point its own name here and read the page.
func (s *server) trusted(r *http.Request) bool {
	if s.NeedsLogin() {
		return s.Authorized(r)
	}
	from, _ := netip.ParseAddrPort(r.RemoteAddr) // the zero address is not loopback
	host := (&url.URL{Host: r.Host}).Hostname()
	_, notIP := netip.ParseAddr(host)
	return from.Addr().IsLoopback() && (host == "localhost" || notIP == nil)
}

func (s *server) private(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.trusted(r):
			serve(w, r)
		case s.NeedsLogin():
			askLogin(w)
		default:
			http.Error(w, "No password is set, so this is served only to localhost. Set one with --password-file.", http.StatusForbidden)
		}
	}
}

func askLogin(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Basic realm="quolist", charset="UTF-8"`)
	http.Error(w, `Log in as "default", or as another user who may run QUOLIST.`, http.StatusUnauthorized)
}

func ready(checks []Check) bool {
	return !slices.ContainsFunc(checks, func(c Check) bool { return c.Err != nil && !c.Advisory })
}

func (s *server) readyz(w http.ResponseWriter, _ *http.Request) {
	checks := s.Checks()
	var body strings.Builder
	for _, check := range checks {
		switch {
		case check.Err == nil:
			fmt.Fprintf(&body, "ok   %s\n", check.Name)
		case check.Advisory:
			fmt.Fprintf(&body, "warn %s: %v\n", check.Name, check.Err)
		default:
			fmt.Fprintf(&body, "fail %s: %v\n", check.Name, check.Err)
		}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if !ready(checks) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = fmt.Fprint(w, body.String())
}

// maxScrapes bounds the work that callers without a login can cause.
const maxScrapes = 8

func (s *server) metrics() http.HandlerFunc {
	public, named := prometheus.NewRegistry(), prometheus.NewRegistry()
	public.MustRegister(slices.Concat(
		s.Collectors,
		metrics.Process(s.Version, func() bool { return ready(s.Checks()) }),
	)...)
	public.MustRegister(metrics.Cluster(func() cluster.Status { return s.overview.get().Status }))
	named.MustRegister(metrics.Queues(func() []cluster.Queue { return s.queues.get().Queues }))
	options := promhttp.HandlerOpts{
		ErrorLog:      slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
	}
	some, all := promhttp.HandlerFor(public, options), promhttp.HandlerFor(prometheus.Gatherers{public, named}, options)
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.trusted(r):
			all.ServeHTTP(w, r)
		case s.NeedsLogin() && r.Header.Get("Authorization") != "":
			askLogin(w) // a mistyped password must not just make the queues vanish
		default:
			some.ServeHTTP(w, r)
		}
	}
}

func (s *server) status(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct { // fails only if the caller has gone
		Name    string `json:"name"`
		Version string `json:"version"`
		control.Overview
		cluster.Queues
	}{s.Name, s.Version, s.overview.get(), s.queues.get()})
}
