// Package redisref starts the real Redis that tests compare quolist with.
package redisref

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"quolist/test/client"
	"quolist/test/proc"
)

// Find returns the path of the redis-server on PATH, provided that it is
// version 8. Other major versions differ in replies and error texts.
var Find = sync.OnceValues(func() (string, error) {
	path, err := exec.LookPath("redis-server")
	if err != nil {
		return "", fmt.Errorf("no Redis 8: %w", err)
	}
	banner, err := exec.Command(path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("no Redis 8: %s --version: %w", path, err)
	}
	if version := regexp.MustCompile(`v=\S+`).Find(banner); !regexp.MustCompile(`^v=8\.`).Match(version) {
		return "", fmt.Errorf("no Redis 8: %s is %s", path, version)
	}
	return path, nil
})

// Start runs a Redis 8 until the test ends and returns its address. The server
// keeps nothing on disk unless args, which are redis-server's, say otherwise.
// Without a Redis 8 on PATH the test is skipped, or fails if CI=true.
func Start(t testing.TB, args ...string) (addr string) {
	t.Helper()
	if _, err := Find(); err != nil && os.Getenv("CI") != "true" {
		t.Skipf("LEFT OUT: %v", err)
	}
	addr, _ = Launch(t, args...)
	return addr
}

// Launch is Start for callers that cannot do without the server, or that need
// its process.
func Launch(t proc.T, args ...string) (addr string, p *proc.Process) {
	t.Helper()
	path, err := Find()
	if err != nil {
		t.Fatalf("%v", err)
	}
	addr, dir := proc.FreeAddr(t), t.TempDir()
	host, port, _ := net.SplitHostPort(addr)
	args = append([]string{"--bind", host, "--port", port, "--dir", dir, "--save", ""}, args...)
	log := filepath.Join(dir, "redis.log")
	if p, err = proc.Start(exec.Command(path, args...), log); err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(p.Kill)
	proc.Eventually(t, "redis-server to listen", func() error {
		if !p.Running() {
			output, _ := os.ReadFile(log)
			t.Fatalf("redis-server ended with %v:\n%s", p.State(), output)
		}
		conn, err := client.Dial(addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = conn.Do("PING")
		return err
	})
	return addr, p
}
