package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"quolist/test/proc"
)

// root returns the module's directory.
var root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// builds maps "with the faults tag" to the directory of the binaries.
var builds = map[bool]func() (string, error){
	false: sync.OnceValues(func() (string, error) { return build("plain", "") }),
	true:  sync.OnceValues(func() (string, error) { return build("faults", "faults") }),
}

// build compiles the programs into a directory that all test packages share, so
// only the first one pays for linking. TEST_BIN names a directory with plain/
// and faults/ already built, for example with the race detector.
func build(variant, tags string) (string, error) {
	if dir := os.Getenv("TEST_BIN"); dir != "" {
		return filepath.Join(dir, variant), nil
	}
	module, err := root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(module, "bin", "test", variant)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-tags", tags, "-o", dir, "./cmd/...")
	cmd.Dir = module
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return dir, nil
}

// Command prepares to run "quolist" or "quolistctl" as built from the working
// tree, free of any QUOLIST_* settings in the caller's environment.
func Command(t proc.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, false, program, args)
}

func command(t proc.T, faults bool, program string, args []string) *exec.Cmd {
	t.Helper()
	dir, err := builds[faults]()
	if err != nil {
		t.Fatalf("build: %v", err)
	}
	cmd := exec.Command(filepath.Join(dir, program), args...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "QUOLIST_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return cmd
}
