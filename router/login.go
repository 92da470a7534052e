package router

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/router/acl"
)

const (
	errNoAuth      = "NOAUTH Authentication required."
	errHelloNoAuth = "NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
		"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time"
	errNoPassword = "ERR AUTH <password> called without any password configured for the default user. " +
		"Are you sure your configuration is correct?"
)

var adminSpec = command.Named("quolist")

// login is who a connection is.
type login struct {
	user  *acl.User  // nil until it has logged in
	users *acl.Table // the latest against which user was checked
	// proved is false for a login that needed no password, and that therefore
	// lasts only until one is needed.
	proved bool
	// narrowed says that the user has lost rights on which commands that are
	// already admitted may depend.
	narrowed bool
	deadline *time.Timer // runs while user is nil
}

// logOut makes the connection what a new one is: the default user if that needs
// no password, and otherwise nobody.
func (c *conn) logOut() {
	c.users, c.proved = c.router.config.Users.Table(), false
	if u := c.users.User(acl.Default); u.Open() {
		c.become(u)
		return
	}
	c.user, c.parser.Limits, c.sock.readAhead = nil, &strangerLimits, strangerReadAhead
	if c.deadline == nil {
		c.deadline = time.AfterFunc(c.router.loginTime, c.sock.kill)
	}
}

func (c *conn) become(u *acl.User) {
	c.stopDeadline()
	c.user, c.parser.Limits, c.sock.readAhead = u, &requestLimits, maxReadAhead
	c.shards.SetUser(u.Pass())
}

func (c *conn) stopDeadline() {
	if c.deadline != nil {
		c.deadline.Stop()
		c.deadline = nil
	}
}

// stillLoggedIn applies any change of the connection's user. It reports false,
// and ends the connection, if the login or a subscription is no longer allowed.
func (c *conn) stillLoggedIn() bool {
	users := c.router.config.Users.Table()
	if users == c.users || c.user == nil {
		return true
	}
	switch u := users.Successor(c.user); {
	case u == c.user:
	case u == nil || !c.proved && !u.Open() || !c.pubsub.allowed(u.Rights):
		c.done = true
		return false
	default:
		c.narrowed = c.narrowed || c.round != nil && c.round.waiting() && !u.Covers(c.user.Rights)
		c.become(u)
	}
	c.users = users
	return true
}

// awaitCluster holds admitted commands back, briefly, until the cluster is found.
// It reports false if that turns out to ask for a login.
func (c *conn) awaitCluster() bool {
	if c.users != nil && c.users.Known() {
		return true
	}
	_ = c.router.config.Users.Await() // without a cluster, dispatch refuses them
	return c.stillLoggedIn()
}

func (p *pubsub) allowed(rights *acl.Rights) bool {
	for _, pattern := range []bool{false, true} {
		for name := range p.names(pattern) {
			if !rights.AllowsChannel([]byte(name), pattern) {
				return false
			}
		}
	}
	return true
}

// watchUsers stirs the idle and parked connections of users that change. Those
// that send commands find out for themselves.
func (r *Router) watchUsers() {
	for {
		changed := r.config.View.Changed()
		users := r.config.Users.Table()
		for _, c := range r.clients() {
			if u := c.status().user; u != nil && users.User(u.Name) != u {
				c.sock.signal(mailed)
			}
		}
		select {
		case <-r.life.Done():
			return
		case <-changed:
		}
	}
}

// forbidden returns the error for a command that the connection may not run.
func (c *conn) forbidden(spec *command.Spec, args [][]byte) (failure string) {
	if c.user == nil {
		if spec.Is(command.NoAuth) {
			return ""
		}
		return errNoAuth
	}
	if denial := c.user.Check(spec, args); denial != acl.Allowed {
		return "NOPERM " + denial.Explain(c.user.Name, spec)
	}
	return ""
}

// recheck returns EXEC's error if a queued command has become forbidden. Redis
// would run the others, but a transaction here is all or nothing.
func (c *conn) recheck(t *transaction) (failure string) {
	if t.user == c.user {
		return ""
	}
	for spec, args := range t.all() {
		if failure = c.forbidden(spec, args); failure != "" {
			return "EXECABORT Transaction discarded because of: " + failure
		}
	}
	return ""
}

// authenticate logs in, or leaves the connection as it is and returns the error.
func (c *conn) authenticate(name string, password []byte) (failure string) {
	u, err := c.router.verify(c.router.life, c.sock.conn.RemoteAddr().String(), name, password)
	if err != nil {
		return err.Error()
	}
	c.users, c.proved = nil, !u.NoPassword
	c.become(u)
	return ""
}

func (r *Router) verify(ctx context.Context, from, name string, password []byte) (*acl.User, error) {
	ctx, cancel := context.WithTimeout(ctx, maxLoginQueue)
	defer cancel()
	host, _, _ := net.SplitHostPort(from) // clients without one share a queue
	u, err := r.config.Users.Login(ctx, host, name, password)
	if errors.Is(err, acl.ErrWrongPassword) {
		r.authFailures.Add(1)
	}
	return u, err
}

func (c *conn) auth(args [][]byte) {
	switch {
	case len(args) > 3:
		c.reply().Error(resp.ErrSyntax)
	case len(args) == 3:
		c.conclude(c.authenticate(string(args[1]), args[2]))
	case c.router.config.Users.Table().User(acl.Default).NoPassword:
		c.reply().Error(errNoPassword)
	default:
		c.conclude(c.authenticate(acl.Default, args[1]))
	}
}

// NeedsLogin reports whether a client must log in to run QUOLIST.
func (r *Router) NeedsLogin() bool {
	u := r.config.Users.Table().User(acl.Default)
	return !u.Open() || !u.AllowsCommand(adminSpec)
}

// Authorized reports whether an HTTP request may see what QUOLIST shows: it has
// the Basic login of a user who may run that, or a client would need none.
func (r *Router) Authorized(request *http.Request) bool {
	if !r.NeedsLogin() {
		return true
	}
	name, password, given := request.BasicAuth()
	if !given {
		return false
	}
	if name == "" {
		name = acl.Default
	}
	u, err := r.verify(request.Context(), request.RemoteAddr, name, []byte(password))
	return err == nil && u.AllowsCommand(adminSpec)
}
