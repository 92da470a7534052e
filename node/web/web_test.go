package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"quolist/node/cluster"
	"quolist/node/control"
)

// fake is a process that has the given queues, and a password if locked.
func fake(locked bool, keys ...string) Config {
	return Config{
		Log:      slog.New(slog.DiscardHandler),
		Checks:   func() []Check { return nil },
		Overview: func(context.Context) control.Overview { return control.Overview{} },
		Queues: func(context.Context, int) (listing cluster.Queues) {
			for _, key := range keys {
				listing.Queues = append(listing.Queues, cluster.Queue{Key: cluster.Binary(key), Length: 1})
			}
			return listing
		},
		NeedsLogin: func() bool { return locked },
		Authorized: func(r *http.Request) bool {
			_, password, _ := r.BasicAuth()
			return password == "right"
		},
	}
}

type caller struct{ from, host, password string }

var local = caller{from: "127.0.0.1:1", host: "localhost:8379"}

func (c caller) get(h http.Handler, path string) (status int, body string) {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	if r.RemoteAddr, r.Host = c.from, c.host; c.password != "" {
		r.SetBasicAuth("default", c.password)
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func TestWhoSeesKeys(t *testing.T) {
	for name, test := range map[string]struct {
		locked           bool
		caller           caller
		private, metrics int
	}{
		"no password, local":            {false, local, 200, 200},
		"no password, local IPv6":       {false, caller{"[::1]:1", "[::1]:8379", ""}, 200, 200},
		"no password, remote":           {false, caller{"192.0.2.1:1", "localhost", ""}, 403, 200},
		"no password, remote guess":     {false, caller{"192.0.2.1:1", "localhost", "right"}, 403, 200},
		"no password, another's domain": {false, caller{"127.0.0.1:1", "example.com:8379", ""}, 403, 200},
		"no login":                      {true, local, 401, 200},
		"wrong login":                   {true, caller{"127.0.0.1:1", "localhost", "wrong"}, 401, 401},
		"right login":                   {true, caller{"192.0.2.1:1", "example.com", "right"}, 200, 200},
	} {
		t.Run(name, func(t *testing.T) {
			c := fake(test.locked, "customer-42")
			c.Pprof = true
			h := Handler(t.Context(), c)
			for path, want := range map[string]int{
				"/livez": 200, "/readyz": 200, "/metrics": test.metrics,
				"/": test.private, "/status.json": test.private, "/debug/pprof/heap": test.private,
			} {
				status, body := test.caller.get(h, path)
				wantKey := test.private == 200 && (path == "/metrics" || path == "/status.json")
				if hasKey := strings.Contains(body, "customer-42"); status != want || hasKey != wantKey {
					t.Errorf("%s: status %d, names the key %v; want %d, %v", path, status, hasKey, want, wantKey)
				}
			}
		})
	}
}

func TestProfilesAreOffByDefault(t *testing.T) {
	if status, _ := local.get(Handler(t.Context(), fake(false)), "/debug/pprof/heap"); status != http.StatusNotFound {
		t.Errorf("status %d", status)
	}
}

func TestOnlyRequiredChecksFailReadiness(t *testing.T) {
	c, checks := fake(false), []Check{{Name: "a"}, {Name: "b", Err: errors.New("why"), Advisory: true}}
	c.Checks = func() []Check { return checks }
	h := Handler(t.Context(), c)
	if status, body := local.get(h, "/readyz"); status != http.StatusOK || body != "ok   a\nwarn b: why\n" {
		t.Errorf("%d %q", status, body)
	}
	checks[1].Advisory = false
	if status, body := local.get(h, "/readyz"); status != http.StatusServiceUnavailable || body != "ok   a\nfail b: why\n" {
		t.Errorf("%d %q", status, body)
	}
}

func TestEveryKeyGetsItsOwnShortLabel(t *testing.T) {
	long := strings.Repeat("é", 1<<16)
	keys := []string{"", "\xff", "\xfe", `\xff`, "a\"}\n", "x" + long + "a", "x" + long + "b", string(shorten(cluster.Binary("x" + long + "a")))}
	_, body := local.get(Handler(t.Context(), fake(false, keys...)), "/metrics")
	if got := strings.Count(body, "\nquolist_queue_depth{"); got != len(keys) || len(body) > 32<<10 {
		t.Errorf("%d series for %d keys, in %d bytes", got, len(keys), len(body))
	}
}

func TestRequestsShareOneListingAndGetRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, asked := fake(false), uint64(0)
		c.Queues = func(context.Context, int) cluster.Queues {
			asked++
			return cluster.Queues{Queues: []cluster.Queue{{Key: "jobs", Pushed: 100 * asked}}}
		}
		h := Handler(t.Context(), c)
		for _, rate := range []int{0, 50} {
			for range 10 {
				if _, body := local.get(h, "/status.json"); !strings.Contains(body, fmt.Sprintf(`"push_rate":%d,`, rate)) {
					t.Fatalf("want a rate of %d in %s", rate, body)
				}
			}
			time.Sleep(2 * time.Second)
		}
		if asked != 2 {
			t.Errorf("the peers were asked %d times, want 2", asked)
		}
	})
}
