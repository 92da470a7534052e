package security

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/secure"
)

func wantError(t *testing.T, c *client.Tester, want string) {
	t.Helper()
	if r := c.Receive(); !r.IsError() || !strings.Contains(r.Text, want) {
		t.Fatalf("got %s, want an error with %q", r, want)
	}
}

func wantClosed(t *testing.T, c *client.Tester) {
	t.Helper()
	if r, err := c.Conn.Receive(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %s, %v; want the connection closed", r, err)
	}
}

func wantCtl(t *testing.T, m *cluster.Member, want string, args ...string) {
	t.Helper()
	if output, exit := m.Ctl(append(args, "status")...); exit != 1 || !strings.Contains(output, want) {
		t.Errorf("quolistctl %q: exit %d, %s", args, exit, output)
	}
}

// site is a secured cluster. Users are changed through a node and used through the router.
type site struct {
	*secure.Cluster
	router *cluster.Member
}

func (s site) admin(t *testing.T) *client.Tester {
	return s.Login(t, s.Nodes[0], "default", secure.Password)
}

// setUser returns once the router has the change.
func (s site) setUser(t *testing.T, name, rules string) {
	t.Helper()
	admin, watcher := s.admin(t), s.Login(t, s.router, "default", secure.Password)
	admin.Do("ACL SETUSER %s %s", name, rules)
	want := admin.Do("ACL GETUSER %s", name).String()
	proc.Eventually(t, "the router to have "+name, func() error {
		if got := watcher.Do("ACL GETUSER %s", name).String(); got != want {
			return errors.New(got)
		}
		return nil
	})
}

func (s site) user(t *testing.T, name, rules string) *client.Tester {
	t.Helper()
	s.setUser(t, name, "on nopass "+rules)
	return s.Login(t, s.router, name, "any")
}

func (s site) waitBlocked(t *testing.T, n int) {
	t.Helper()
	s.Login(t, s.router, "default", secure.Password).WaitBlocked(n)
}

func TestSecuredCluster(t *testing.T) {
	t.Parallel()
	c := secure.Start(t, cluster.Options{Routers: 1, Args: []string{"--log-level", "debug", "--slowlog-threshold", "1ns"}})
	s := site{c, c.Routers[0]}
	for _, step := range []func(*testing.T){
		s.wrongPassword, s.plaintext, s.forbiddenKeys, s.changedUsers, s.operators, s.largeValues,
		s.wrongSecret, s.slowLog, s.secretsStayOut, s.renewal,
	} {
		step(t)
	}
}

func (s site) wrongPassword(t *testing.T) {
	c := s.Connect(t, s.router)
	wantError(t, c.Send("RPUSH q a"), "NOAUTH")
	wantError(t, c.Send("AUTH %sx", secure.Password), "WRONGPASS")
	wantError(t, c.Send("HELLO 3 AUTH nobody %s", secure.Password), "WRONGPASS")
	wantError(t, c.Send("QUOLIST STATUS"), "NOAUTH")
	wantError(t, c.Send("RPUSH q %s", strings.Repeat("a ", 20)), "Protocol error")
	wantClosed(t, c)

	// The small limits end with the login, even within one pipeline.
	s.Connect(t, s.router).Pipeline(client.Line("AUTH %s", secure.Password), client.Line("ECHO %s", strings.Repeat("a", 1<<16)))
	s.admin(t).Send("EXISTS q").Want("0")
}

func (s site) plaintext(t *testing.T) {
	c := client.Connect(t, s.router.Addr)
	wantError(t, c.Send("PING"), "needs TLS")
	wantClosed(t, c)
}

func (s site) forbiddenKeys(t *testing.T) {
	c := s.user(t, "worker", "+@all -@admin ~jobs:*")
	c.Do("MULTI")
	c.Do("RPUSH jobs:1 a")
	wantError(t, c.Send("RPUSH payroll a"), "NOPERM")
	wantError(t, c.Send("EXEC"), "EXECABORT")

	wantError(t, c.Send("EVAL redis.call('rpush',KEYS[1],'a') 1 payroll"), "NOPERM")
	wantError(t, c.Send("EVAL redis.call('rpush','payroll','a') 1 jobs:1"), "ACL failure in script")
	c.Do("MULTI")
	c.Do("EVAL redis.call('rpush','payroll','a') 0")
	if r := c.Do("EXEC"); !strings.Contains(r.String(), "ACL failure in script") {
		t.Fatalf("a script in a transaction: %s", r)
	}
	wantError(t, c.Send("QPOLICY DEL payroll"), "NOPERM")

	c.Do("MULTI")
	c.Do("RPUSH jobs:1 a")
	s.setUser(t, "worker", "resetkeys ~other")
	wantError(t, c.Send("EXEC"), "NOPERM")
	s.admin(t).Send("EXISTS jobs:1 payroll").Want("0")
}

func (s site) changedUsers(t *testing.T) {
	parked := s.user(t, "temp", "+@all ~temp &news").Send("BLPOP temp 0")
	listening, idle := s.Login(t, s.router, "temp", "any"), s.Login(t, s.router, "temp", "any")
	listening.Do("SUBSCRIBE news")
	s.waitBlocked(t, 1)

	s.setUser(t, "temp", "~more")
	s.admin(t).Do("RPUSH temp a")
	parked.Want(`["temp" "a"]`)

	parked.Send("BLPOP temp 0")
	s.waitBlocked(t, 1)
	s.setUser(t, "temp", "resetkeys")
	wantClosed(t, parked)
	wantError(t, idle.Send("LLEN temp"), "NOPERM")
	listening.Do("PING")

	s.setUser(t, "temp", "resetchannels")
	wantClosed(t, listening)
	s.admin(t).Send("ACL DELUSER temp").Want("1")
	wantClosed(t, idle)
}

func (s site) operators(t *testing.T) {
	trust := []string{"--tls-ca", s.Certificate.CertFile}
	wantCtl(t, s.router, "give --tls")
	wantCtl(t, s.router, "certificate", "--tls")
	wantCtl(t, s.router, "needs a password", trust...)
	wantCtl(t, s.router, "WRONGPASS", slices.Concat(trust, []string{"--password-file", secure.File(t, "guess")})...)
	wantCtl(t, s.router, "admin category", slices.Concat(trust, []string{"--user", "worker"})...)
}

func (s site) largeValues(t *testing.T) {
	c, value := s.admin(t), strings.Repeat("0123456789", 1<<20)
	replies := c.Pipeline([]string{"RPUSH", "large", value, value}, client.Line("LPOP large"), client.Line("LPOP large"))
	if replies[1].Text != value || replies[2].Text != value {
		t.Errorf("got %d and %d bytes back", len(replies[1].Text), len(replies[2].Text))
	}
}

func (s site) wrongSecret(t *testing.T) {
	for want, args := range map[string][]string{
		"different cluster secret":             {"--peer-secret-file", secure.File(t, "the-secret-of-another-cluster")},
		"only one of the two processes has a ": nil,
	} {
		stranger := s.AddRouter()
		stranger.Args = args
		stranger.Start()
		proc.Eventually(t, "the refusal", func() error {
			if log := stranger.Log(); !strings.Contains(log, want) {
				return errors.New(log)
			}
			return nil
		})
		if log := stranger.Log(); strings.Contains(log, "part of a cluster") {
			t.Errorf("it joined:\n%s", log)
		}
		stranger.Kill()
	}
}

func (s site) slowLog(t *testing.T) {
	c := s.admin(t)
	c.Do("SLOWLOG RESET")
	c.Do("RPUSH slow private")
	c.Do("ACL SETUSER ann on >%s", secure.Password)
	log := c.Do("SLOWLOG GET").String()
	if !strings.Contains(log, `["RPUSH" "slow" "... (1 more arguments)"]`) || !strings.Contains(log, `["ACL" "SETUSER" "... (3 more arguments)"]`) {
		t.Errorf("slow log: %s", log)
	}
	wantError(t, c.Send("INCR slow"), "WRONGTYPE")
	if info := c.Do("INFO commandstats").Text; !strings.Contains(info, "cmdstat_incr:calls=1,") || !strings.Contains(info, "failed_calls=1") {
		t.Errorf("INFO: %s", info)
	}
}

func (s site) secretsStayOut(t *testing.T) {
	c := s.admin(t)
	texts := map[string]string{"an error": c.Send("ACL SETUSER nobody <%s", secure.Password).Receive().String()}
	for _, command := range []string{"ACL LIST", "CLIENT LIST", "SLOWLOG GET -1", "INFO all", "CONFIG GET *", "QUOLIST STATUS"} {
		texts[command] = c.Do("%s", command).String()
	}
	for _, m := range s.Members() {
		texts[m.Name+"'s log"] = m.Log()
	}
	err := filepath.WalkDir(s.Nodes[0].DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(path) // the node may have deleted it meanwhile
			texts[path] = string(data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for where, text := range texts {
		if strings.Contains(text, secure.Password) || strings.Contains(text, secure.PeerSecret) {
			t.Errorf("a secret is in %s", where)
		}
	}
}

func (s site) renewal(t *testing.T) {
	before, renewed := s.admin(t), secure.NewCertificate(t)
	if err := errors.Join(os.Rename(renewed.CertFile, s.Certificate.CertFile), os.Rename(renewed.KeyFile, s.Certificate.KeyFile)); err != nil {
		t.Fatal(err)
	}
	for _, addr := range []string{s.Nodes[0].Addr, s.Nodes[1].HTTPAddr} {
		proc.Eventually(t, "the new certificate", func() error {
			conn, err := tls.Dial("tcp", addr, renewed.Client)
			if err == nil {
				_ = conn.Close()
			}
			return err
		})
	}
	before.Do("PING")
}

func TestPasswordLivesInTheCluster(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Nodes: 1, Routers: 1})
	node, router := c.Nodes[0], c.Routers[0]
	accepts := func(m *cluster.Member, password string) {
		t.Helper()
		proc.Eventually(t, m.Name+" to accept "+password, func() error {
			_, err := client.Once(m.Addr, proc.Patience, "AUTH", password)
			return err
		})
	}

	open := router.Connect()
	open.Do("PING")
	node.Args = []string{"--password-file", secure.File(t, "first")}
	node.Restart()
	accepts(router, "first")
	wantClosed(t, open)

	admin := router.Connect()
	admin.Do("AUTH first")
	admin.Do("ACL SETUSER default >second <first")
	node.Restart()
	accepts(node, "second")
	wantError(t, node.Connect().Send("AUTH first"), "WRONGPASS")

	node.Args = append(node.Args, "--reset-password")
	node.Restart()
	accepts(router, "first")
}

// The refusal comes before any address is bound.
func TestExposureNeedsSecrets(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ args, want string }{
		{"node --listen 192.0.2.1:0", "--password-file"},
		{"dev --listen 192.0.2.1:0", "QUOLIST_PASSWORD"},
		{"router --join 127.0.0.1:1 --peer-listen 192.0.2.1:0", "quolist keygen"},
	} {
		cmd := cluster.Command(t, "quolist", strings.Fields(c.args)...)
		cmd.Dir = t.TempDir()
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), c.want) {
			t.Errorf("%s: %v: %s", c.args, cmd.ProcessState, output)
		}
	}
	first, _ := cluster.Command(t, "quolist", "keygen").Output()
	second, _ := cluster.Command(t, "quolist", "keygen").Output()
	if len(first) != 65 || string(first) == string(second) {
		t.Errorf("keygen printed %q and %q", first, second)
	}
}
