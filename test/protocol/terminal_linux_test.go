package protocol

import (
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"quolist/test/cluster"
)

func openTerminal(t *testing.T) (user, program *os.File) {
	t.Helper()
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = user.Close() })
	fd := int(user.Fd())
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		err = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 200})
	}
	if err == nil {
		program, err = os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return user, program
}

func cliOnATerminal(t *testing.T, node *cluster.Member) {
	cli := tool(t, node, "redis-cli")
	user, program := openTerminal(t)
	cli.Stdin, cli.Stdout, cli.Stderr = program, program, program
	cli.Env = append(os.Environ(), "TERM=xterm", "HOME="+t.TempDir())
	err := cli.Start()
	_ = program.Close()
	if err != nil {
		t.Fatal(err)
	}
	// Keys typed before the prompt appears would be discarded.
	for _, step := range []struct{ await, keys string }{
		{"> ", "rpush "},
		{"key element [element ...]", "q job\r"},
		{"(integer) 1", ""},
		{"> ", "help blmove\r"},
		{"Move one element between lists", ""},
		{"> ", "quit\r"},
	} {
		for screen, b := "", make([]byte, 1); !strings.HasSuffix(screen, step.await); screen += string(b) {
			if _, err := user.Read(b); err != nil {
				t.Fatalf("no %q in %q: %v", step.await, screen, err)
			}
		}
		if _, err := io.WriteString(user, step.keys); err != nil {
			t.Fatal(err)
		}
	}
	if err := cli.Wait(); err != nil {
		t.Error(err)
	}
}
