//go:build clients

package clients

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"quolist/test/proc"
)

// TestMain puts what the install script fetched ahead of the system's programs,
// and hides any server that the caller's environment names.
func TestMain(m *testing.M) {
	tools, err := filepath.Abs("../../.tools/clients")
	if err == nil {
		_, err = os.Stat(filepath.Join(tools, "bin"))
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "run test/clients/install first: %v\n", err)
		os.Exit(1)
	}
	os.Setenv("PATH", tools+"/bin:"+tools+"/conda/bin:"+os.Getenv("PATH"))
	os.Setenv("NODE_PATH", tools+"/node/node_modules")
	os.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	os.Unsetenv("REDIS_URL")
	os.Unsetenv("SENTINELS")
	m.Run()
}

// patience bounds a program's whole run. Sidekiq alone takes up to half a minute
// to look for a job that is due for retry.
const patience = 2 * proc.Patience

// program is a running client. It ends with the test at the latest.
type program struct {
	*proc.Process
	t       *testing.T
	name    string
	logPath string
	input   io.WriteCloser
}

// run starts the software's program with one argument. The setting is an
// environment variable that says where the cluster is.
func (s *site) run(sw software, setting, verb string) *program {
	s.t.Helper()
	args := append(slices.Clone(sw.program), verb)
	if verb == "work" && sw.worker != nil {
		args = sw.worker
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = filepath.Join("programs", sw.dir)
	cmd.Env = append(cmd.Environ(), setting)

	p := &program{t: s.t, name: sw.name + " " + verb, logPath: filepath.Join(s.t.TempDir(), "log")}
	var err error
	if p.input, err = cmd.StdinPipe(); err != nil {
		s.t.Fatal(err)
	}
	if p.Process, err = proc.Start(cmd, p.logPath); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		p.Kill()
		s.Save(fmt.Sprintf("%s-%s-%d.log", sw.name, verb, p.PID()), p.output())
	})
	return p
}

func (p *program) output() []byte {
	p.t.Helper()
	output, err := os.ReadFile(p.logPath)
	if err != nil {
		p.t.Fatal(err)
	}
	return output
}

func (p *program) fail(problem string) {
	p.t.Helper()
	output := p.output()
	p.t.Fatalf("%s %s:\n%s", p.name, problem, output[max(0, len(output)-3000):])
}

// submit has a submitting program queue the jobs numbered [from, to).
func (p *program) submit(from, to int) *program {
	p.t.Helper()
	for job := from; job < to; job++ {
		if _, err := fmt.Fprintln(p.input, job); err != nil {
			p.fail("stopped reading")
		}
	}
	return p
}

// finish ends the program's input and waits for it to succeed.
func (p *program) finish() {
	p.t.Helper()
	p.input.Close()
	select {
	case <-p.Exited():
	case <-time.After(patience):
		p.fail("did not exit")
	}
	if state := p.State(); !state.Success() {
		p.fail("ended with " + state.String())
	}
}

// stop shuts a worker down as a supervisor would: its children get no signal.
func (p *program) stop() {
	p.t.Helper()
	if !p.Running() || syscall.Kill(p.PID(), syscall.SIGTERM) != nil {
		p.fail("ended by itself")
	}
	p.finish()
}

var doneLine = regexp.MustCompile(`(?m)^done (\d+)$`)

// done counts how often a worker has run each job.
func (p *program) done() map[int]int {
	p.t.Helper()
	runs := map[int]int{}
	for _, match := range doneLine.FindAllSubmatch(p.output(), -1) {
		job, _ := strconv.Atoi(string(match[1]))
		runs[job]++
	}
	return runs
}

// waitDone waits until a worker has run n different jobs. It gives up only when
// progress stops, since a busy machine may be arbitrarily slow.
func (p *program) waitDone(n int) {
	p.t.Helper()
	for seen := 0; seen < n; {
		proc.Eventually(p.t, fmt.Sprintf("%s to run %d jobs", p.name, n), func() error {
			if !p.Running() {
				p.fail("ended by itself")
			}
			before := seen
			if seen = len(p.done()); seen == before {
				return fmt.Errorf("stuck at %d", seen)
			}
			return nil
		})
	}
}
