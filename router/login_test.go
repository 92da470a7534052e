package router

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"quolist/node/cluster"
	"quolist/router/acl"
)

// withPassword gives a router a cluster of its own, as far as users go.
func withPassword(r *Router) {
	view := new(cluster.View)
	view.Publish(&cluster.Map{ID: "test", Version: 1})
	r.config.Users = acl.NewDirectory(view, func(_ context.Context, change cluster.UserChange) error {
		m := view.Load().Clone()
		m.Version++
		defer view.Publish(m)
		return change.Apply(m)
	}, "secret")
}

func TestStrangersAreLimited(t *testing.T) {
	t.Parallel()
	_, addr := startRouter(t, 0, withPassword)
	for input, want := range map[string]string{
		"*11\r\n":             "invalid multibulk length",
		"*2\r\n$16385\r\n":    "invalid bulk length",
		"MULTI\r\nPING\r\n":   errNoAuth + "\r\n-" + errNoAuth,
		"POST / HTTP/1.1\r\n": "",
	} {
		if got := exchange(t, addr, input); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q", input, got)
		}
	}
	_, addr = startRouter(t, 0, withPassword, func(r *Router) { r.loginTime = 10 * time.Millisecond })
	if _, err := io.ReadAll(dial(t, addr)); err != nil {
		t.Errorf("a silent connection was not closed: %v", err)
	}
}

func TestAStrangerThatDoesNotReadIsCutOff(t *testing.T) {
	t.Parallel()
	_, addr := startRouter(t, 0, withPassword, func(r *Router) { r.loginTime = time.Hour })
	// Far more than the sockets' buffers hold, and far less than a user may send.
	_, err := io.WriteString(dial(t, addr), strings.Repeat("GET k\r\n", maxReadAhead/64))
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want the connection closed", err)
	}
}

func TestAStrangerGetsShortRounds(t *testing.T) {
	t.Parallel()
	r, _ := startRouter(t, 0, withPassword)
	s, _ := socketPair(t)
	c, err := newConn(r, 1, s.conn)
	if err != nil {
		t.Fatal(err)
	}
	defer c.stopDeadline()
	in := &c.sock.in
	in.commit(copy(in.room(), strings.Repeat("GET k\r\n", 2*strangerCommands)))
	c.round = borrowRound()
	if backlog := c.admitArrived(); !backlog || r.commands.Load() != strangerCommands {
		t.Errorf("a round took %d commands; backlog: %v", r.commands.Load(), backlog)
	}
}

func TestHTTPNeedsAnAdministrator(t *testing.T) {
	t.Parallel()
	open, _ := startRouter(t, 0)
	r, _ := startRouter(t, 0, withPassword)
	if err := r.config.Users.Set(t.Context(), "worker", strings.Fields("on nopass +@all -@admin")); err != nil {
		t.Fatal(err)
	}
	for login, want := range map[string]bool{"": false, "default:secret": true, ":secret": true, "default:guess": false, "worker:": false} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		if name, password, given := strings.Cut(login, ":"); given {
			request.SetBasicAuth(name, password)
		}
		if got := r.Authorized(request); got != want || !open.Authorized(request) {
			t.Errorf("%q: got %v", login, got)
		}
	}
	if failures := r.Stats().AuthFailures; failures != 1 {
		t.Errorf("%d failures were counted", failures)
	}
}
