//go:build deploy && linux

package deploy

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"quolist/test/client"
	"quolist/test/proc"
)

const (
	root     = "../.."
	password = "a test password"
	secret   = "a test secret of some length"
)

func TestMain(m *testing.M) {
	const marker = "TEST_IN_NAMESPACES"
	if os.Getenv(marker) != "" {
		if out, err := exec.Command("sh", "-ec", "ip link set lo up; mkdir -p /run/netns; mount -t tmpfs none /run/netns").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "preparing the namespaces: %v\n%s", err, out)
			os.Exit(1)
		}
		os.Exit(m.Run())
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), marker+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); err != nil {
		if cmd.ProcessState == nil {
			fmt.Fprintf(os.Stderr, "making namespaces, which needs root: %v\n", err)
		}
		os.Exit(1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs a command that must succeed, and returns its standard output.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	return output(t, exec.Command(program, args...))
}

// start runs a server until the test ends, and shows its log if the test fails.
func start(t *testing.T, cmd *exec.Cmd) *proc.Process {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	p, err := proc.Start(cmd, log)
	must(t, err)
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("%s\n%s", cmd, read(t, log))
		}
	})
	return p
}

// stop sends SIGTERM, which must end the server cleanly.
func stop(t *testing.T, p *proc.Process) {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	if state := p.State(); !state.Success() {
		t.Fatalf("after SIGTERM: %v", state)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// write makes a file that any user can read, and its directories.
func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

// fetch waits until url answers 200 with a body that has the given text.
func fetch(t *testing.T, url, text string) (body string) {
	t.Helper()
	proc.Eventually(t, url, func() error {
		response, err := (&http.Client{Timeout: proc.Patience, Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		data, err := io.ReadAll(response.Body)
		if body = string(data); err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(body, text)) {
			return fmt.Errorf("want %q, got %s\n%s", text, response.Status, body)
		}
		return err
	})
	return body
}

// login connects to a server that must ask for the password.
func login(t *testing.T, addr string) *client.Tester {
	t.Helper()
	c := client.Connect(t, addr)
	replies, err := c.Conn.Pipeline([]string{"LLEN", "jobs"}, []string{"AUTH", password})
	if err != nil || !strings.HasPrefix(replies[0].Text, "NOAUTH") || replies[1].IsError() {
		t.Fatalf("logging in to %s: %v %v", addr, replies, err)
	}
	return c
}

// secrets are the files that an operator makes, by name.
var secrets = map[string]string{"password": password, "peer-secret": secret}
