package cluster

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"quolist/test/client"
	"quolist/test/proc"
)

// Member is a node or a router. It keeps its addresses across restarts.
type Member struct {
	Name     string
	Addr     string // for clients
	PeerAddr string // as advertised
	HTTPAddr string
	DataDir  string   // empty for a router
	Args     []string // more flags, read at each start

	cluster    *Cluster
	peerListen string
	process    atomic.Pointer[proc.Process] // the latest run; the proxies read it
	proxy      atomic.Pointer[proxy]        // of the latest run, if partitions are on
	frozen     bool
	mayEnd     bool // the test has done something that ends the latest run
}

// Start runs the process and returns without waiting for it to serve.
func (m *Member) Start() {
	c := m.cluster
	c.t.Helper()
	if m.Running() {
		c.t.Fatalf("%s is already running", m.Name)
	}
	m.check()

	args := []string{"router"}
	if m.DataDir != "" {
		args = []string{
			"node", "--name", m.Name, "--data-dir", m.DataDir,
			"--bootstrap-expect", strconv.Itoa(c.options.Nodes),
		}
	}
	args = append(args, "--listen", m.Addr, "--http-listen", m.HTTPAddr, "--join", c.join,
		"--peer-listen", m.peerListen, "--peer-advertise", m.PeerAddr)
	cmd := command(c.t, c.options.Faults, "quolist", append(args, m.Args...))
	if c.options.Faults {
		cmd.Env = append(cmd.Env, "QUOLIST_FAULT_DIR="+m.faultDir())
	}
	p, err := proc.Start(cmd, m.logPath())
	if err != nil {
		c.t.Fatalf("%v", err)
	}
	m.process.Store(p)
	m.frozen, m.mayEnd = false, false
	if c.options.Partitions {
		m.startProxy(p)
	}
}

// WaitReady waits until the process can reach every shard.
func (m *Member) WaitReady() {
	m.cluster.t.Helper()
	proc.Eventually(m.cluster.t, m.Name+" to serve", func() error {
		m.check()
		_, err := client.Once(m.Addr, proc.Patience, "DBSIZE")
		return err
	})
}

// Connect opens a client connection that is closed when the test ends.
func (m *Member) Connect() *client.Tester {
	m.cluster.t.Helper()
	return client.Connect(m.cluster.t, m.Addr)
}

// WaitBlocked waits until exactly n of this process's clients are blocked.
func (m *Member) WaitBlocked(n int) {
	m.cluster.t.Helper()
	c := m.Connect()
	defer c.Conn.Close()
	c.WaitBlocked(n)
}

// Running reports whether the process exists, frozen or not.
func (m *Member) Running() bool {
	p := m.process.Load()
	return p != nil && p.Running()
}

// PID returns the id of the latest run's process, or 0 before the first.
func (m *Member) PID() int {
	if p := m.process.Load(); p != nil {
		return p.PID()
	}
	return 0
}

// Kill is kill -9. It returns when the process is gone.
func (m *Member) Kill() {
	m.mayEnd = m.mayEnd || m.Running()
	m.proxy.Load().close() // first, so that a peer's redial is refused as it would be
	m.process.Load().Kill()
}

// Terminate sends SIGTERM and waits for the process to exit with status 0.
func (m *Member) Terminate() {
	m.cluster.t.Helper()
	m.process.Load().Signal(syscall.SIGTERM)
	if state := m.WaitExit(); !state.Success() {
		m.cluster.t.Fatalf("%s after SIGTERM: %v\n%s", m.Name, state, m.logTail())
	}
}

// WaitExit waits for an end that the test expects, and returns how it came.
func (m *Member) WaitExit() *os.ProcessState {
	m.cluster.t.Helper()
	m.mayEnd = true
	p := m.process.Load()
	select {
	case <-p.Exited():
	case <-time.After(proc.Patience):
		m.cluster.t.Fatalf("%s did not exit", m.Name)
	}
	return p.State()
}

// Restart kills the process if it is running, and starts it again.
func (m *Member) Restart() {
	m.cluster.t.Helper()
	m.Kill()
	m.Start()
}

// Freeze stops the process with SIGSTOP.
func (m *Member) Freeze() {
	m.frozen = true
	m.process.Load().Signal(syscall.SIGSTOP)
}

// Thaw lets a stopped process go on.
func (m *Member) Thaw() {
	m.frozen = false
	m.process.Load().Signal(syscall.SIGCONT)
}

// Wipe kills the node and deletes its data directory.
func (m *Member) Wipe() {
	m.cluster.t.Helper()
	m.Kill()
	if err := os.RemoveAll(m.DataDir); err != nil {
		m.cluster.t.Fatalf("%v", err)
	}
}

// Log returns what all runs of the process have printed so far.
func (m *Member) Log() string {
	log, err := os.ReadFile(m.logPath())
	if err != nil {
		return err.Error()
	}
	return string(log)
}

func (m *Member) logPath() string { return m.cluster.artifact(m.Name + ".log") }

// logTail returns the start of the log's last panic, or else its last lines.
func (m *Member) logTail() string {
	const size = 3000
	log := m.Log()
	start := max(strings.LastIndex(log, "\npanic: "), strings.LastIndex(log, "\nfatal error: "))
	if start < 0 {
		start = max(0, len(log)-size)
	}
	return log[start:min(start+size, len(log))]
}

// crashed reports an end that the test did not cause.
func (m *Member) crashed() error {
	p := m.process.Load()
	if p == nil || p.Running() {
		return nil
	}
	// A panic exits with 2, which no fault that a test injects does.
	if state := p.State(); !m.mayEnd || state.ExitCode() == 2 {
		return fmt.Errorf("%s ended by itself: %v\n%s", m.Name, state, m.logTail())
	}
	return nil
}

func (m *Member) check() {
	m.cluster.t.Helper()
	if m.crashed() != nil {
		m.cluster.t.Fatalf("%s has crashed", m.Name) // the cluster's cleanup shows how
	}
}

// dumpGoroutines ends the process so that its log shows where it was stuck.
func (m *Member) dumpGoroutines() {
	if !m.Running() {
		return
	}
	p := m.process.Load()
	p.Signal(syscall.SIGQUIT)
	m.Thaw()
	select {
	case <-p.Exited():
	case <-time.After(time.Second):
	}
}
