// Package dev runs a small cluster of real node processes on one machine.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"quolist/node/config"
	"quolist/node/ctl"
	"quolist/node/gossip"
	"quolist/raft/vfs"
	"quolist/raft/wakeup"
)

// Nodes is the size of the cluster.
const Nodes = 3

const (
	restartAfter = 3 * time.Second
	killAfter    = 10 * time.Second
)

type child struct {
	name, listen, peers, http string
	logPath                   string
	args                      []string
}

// Run starts the nodes, says what to try once they are ready, and stops them
// when ctx ends. A node that dies after that is started again.
func Run(ctx context.Context, c config.Config, out io.Writer) error {
	lock, err := vfs.Lock(c.DataDir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	children, err := plan(c)
	if err != nil {
		return err
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// The first node stops alone, so that its clients finish with a majority.
	others, stopOthers := context.WithCancel(context.WithoutCancel(ctx))
	defer stopOthers()
	ready := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		defer stopOthers()
		fail(children[0].supervise(ctx, ready, out))
	})
	for _, ch := range children[1:] {
		running.Go(func() { fail(ch.supervise(others, ready, out)) })
	}
	if waitHealthy(ctx, ctl.Client{Addr: children[0].listen, Login: ctl.Login{Password: c.Password}}) {
		close(ready)
		greet(out, c.DataDir, children)
	}
	running.Wait()
	if err, failed := errors.AsType[startError](context.Cause(ctx)); failed {
		return err
	}
	_, _ = fmt.Fprintf(out, "Stopped. The data is kept in %s.\n", c.DataDir)
	return nil
}

// plan chooses the addresses. Clients get the given port and the next two, and
// peers and HTTP their usual ports if the clients have theirs; wherever one of
// those is taken, any free port does.
func plan(c config.Config) ([]*child, error) {
	var held []io.Closer // until all are chosen, so that no two are the same
	defer func() {
		for _, socket := range held {
			_ = socket.Close()
		}
	}()
	var errs []error
	reserve := func(host string, ports ...string) string {
		var err error
		for _, port := range ports {
			var streams net.Listener
			var packets net.PacketConn
			if streams, packets, err = gossip.Listen(net.JoinHostPort(host, port)); err == nil {
				held = append(held, streams, packets)
				return streams.Addr().String()
			}
		}
		errs = append(errs, fmt.Errorf("%w; choose another address with --listen", err))
		return ""
	}

	host, port, _ := net.SplitHostPort(c.Listen) // it has been parsed
	clientPort, peerPort, httpPort := port, "0", "0"
	if port == config.ClientPort {
		peerPort, httpPort = config.PeerPort, config.HTTPPort
	}
	children, join := make([]*child, Nodes), make([]string, Nodes)
	for i := range children {
		ch := &child{name: fmt.Sprintf("node%d", i+1)}
		if i == 0 {
			ch.listen = reserve(host, clientPort)
		} else {
			ch.listen = reserve(host, portAfter(clientPort, i), "0")
		}
		ch.peers = reserve("127.0.0.1", portAfter(peerPort, i), "0")
		ch.http = reserve("127.0.0.1", portAfter(httpPort, i), "0")
		ch.logPath = filepath.Join(c.DataDir, ch.name+".log")
		children[i], join[i] = ch, ch.peers
	}
	for _, ch := range children {
		ch.args = []string{
			"node", "--name", ch.name, "--data-dir", filepath.Join(c.DataDir, ch.name),
			"--listen", ch.listen, "--peer-listen", ch.peers, "--http-listen", ch.http,
			"--join", strings.Join(join, ","), "--bootstrap-expect", strconv.Itoa(Nodes), "--shards", strconv.Itoa(c.Shards),
			"--max-memory", strconv.FormatInt(c.MaxMemory, 10), "--log-level", c.LogLevel.String(), "--password-file", c.PasswordFile,
		}
	}
	if len(errs) > 0 {
		return nil, errs[0]
	}
	return children, nil
}

func portAfter(port string, steps int) string {
	if n, _ := strconv.Atoi(port); n > 0 {
		return strconv.Itoa(n + steps)
	}
	return "0"
}

type startError struct{ error }

// supervise keeps the node running until ctx ends. It gives up on a node that
// ends before the cluster is ready.
func (ch *child) supervise(ctx context.Context, ready <-chan struct{}, out io.Writer) error {
	for {
		err := ch.run(ctx)
		if ctx.Err() != nil {
			return nil
		}
		select {
		case <-ready:
		default:
			log, _ := os.ReadFile(ch.logPath) // the error stands without it
			last := strings.TrimSpace(string(log))
			return startError{fmt.Errorf("%s did not start (%w); %s ends with:\n%s", ch.name, err, ch.logPath, last[strings.LastIndexByte(last, '\n')+1:])}
		}
		_, _ = fmt.Fprintf(out, "%s ended (%v); starting it again in %v.\n", ch.name, err, restartAfter)
		if !wakeup.Sleep(ctx, restartAfter) {
			return nil
		}
	}
}

// run returns how the process ended, which is never nil.
func (ch *child) run(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(ch.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(ctx, program, ch.args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, childAttributes()
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, killAfter
	if err := cmd.Run(); err != nil {
		return err
	}
	return errors.New(cmd.ProcessState.String())
}

func waitHealthy(ctx context.Context, client ctl.Client) bool {
	for {
		if status, err := client.Status(ctx); err == nil && status.Healthy {
			return true
		}
		if !wakeup.Sleep(ctx, 25*time.Millisecond) {
			return false
		}
	}
}

func greet(out io.Writer, dir string, children []*child) {
	var text strings.Builder
	fmt.Fprintf(&text, "quolist is ready on %s. Data and logs are in %s.\n\n", children[0].listen, dir)
	for _, ch := range children {
		fmt.Fprintf(&text, "  %s  clients %s  peers %s  http %s\n", ch.name, ch.listen, ch.peers, ch.http)
	}
	redisCLI, status := "redis-cli", filepath.Join(filepath.Dir(os.Args[0]), "quolistctl")
	if strings.HasPrefix(os.Args[0], "./") {
		status = "./" + status
	}
	if host, port, _ := net.SplitHostPort(children[0].listen); host != "127.0.0.1" || port != config.ClientPort {
		redisCLI += " -h " + host + " -p " + port
		status += " --addr " + children[0].listen
	}
	fmt.Fprintf(&text, `
Try, in another terminal:

  %[1]s RPUSH jobs resize upload
  %[1]s BLPOP jobs 0
  %[2]s status

Ctrl-C stops the cluster.
`, redisCLI, status)
	_, _ = io.WriteString(out, text.String())
}
