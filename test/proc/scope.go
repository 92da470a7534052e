package proc

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
)

// scope stands in for a test, so that benchmark programs can use the harness.
type scope struct {
	dir      string // parent of the temporary directories
	cleanups []func()
	failures []error
}

// Within runs f, cleans up after it, and returns the failures that it reported.
// Its temporary directories are made in dir.
func Within(dir string, f func(T)) error {
	s := &scope{dir: dir}
	s.call(func() { f(s) })
	for _, cleanup := range slices.Backward(s.cleanups) {
		s.call(cleanup)
	}
	return errors.Join(s.failures...)
}

// call gives f a goroutine for Fatalf to end.
func (s *scope) call(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

func (s *scope) Name() string     { return "bench" }
func (s *scope) Helper()          {}
func (s *scope) Failed() bool     { return len(s.failures) > 0 }
func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *scope) Errorf(format string, args ...any) {
	s.failures = append(s.failures, fmt.Errorf(format, args...))
}

func (s *scope) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func (s *scope) TempDir() string {
	if err := os.MkdirAll(s.dir, 0o750); err != nil {
		s.Fatalf("%v", err)
	}
	dir, err := os.MkdirTemp(s.dir, "bench-")
	if err != nil {
		s.Fatalf("%v", err)
	}
	s.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			s.Errorf("%v", err)
		}
	})
	return dir
}
