package main

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

const (
	// samples are taken of each time. The least is reported, since the others may
	// include a snapshot or a rewrite that the fill set off.
	samples = 3
	// A pipeline is lengthened until it takes leastTime or has mostRounds.
	leastTime  = 8 * time.Millisecond
	mostRounds = 4096
	// pageRest outlasts the time for which a node reuses what its pages show.
	pageRest = 550 * time.Millisecond
)

// servers are shared by all jobs, and emptied after each trial.
type servers struct {
	dir     string
	cluster *cluster.Cluster
	redis   string
}

func (s servers) measure(j job) (r result, err error) {
	r.job = j
	timeOn := func(addr string, n int) (took time.Duration) {
		if err == nil {
			err = proc.Within(s.dir, func(t proc.T) { took = s.newTrial(t, j, addr, n).best() })
		}
		return took
	}
	for i, n := range j.sizes() {
		if r.quolist[i] = timeOn(s.cluster.Nodes[0].Addr, n); !j.own {
			r.redis[i] = timeOn(s.redis, n)
		}
	}
	return r, err
}

// trial is one job at one size on one server.
type trial struct {
	servers
	job
	*expander
	t      proc.T
	addr   string
	conn   *client.Tester // for all that is not timed
	socket net.Conn
	others []*client.Tester
}

func (s servers) newTrial(t proc.T, j job, addr string, n int) *trial {
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	x := &trial{servers: s, job: j, t: t, addr: addr, conn: client.Connect(t, addr), socket: socket}
	first := s.cluster.Status().Shard(1)
	x.expander = newExpander(n, map[string]string{
		"a": first.Key("a"), "b": s.cluster.Key(2, "b"), "slots": first.Slots, "redis": s.redis, "zeros": strings.Repeat("0 ", n),
		"file": filepath.Join(t.TempDir(), "backup"), "sha": x.conn.Pipeline([]string{"SCRIPT", "LOAD", j.script})[0].Text,
	})
	t.Cleanup(x.empty)
	return x
}

// best returns the time of one round.
func (x *trial) best() time.Duration {
	times, rounds := make([]time.Duration, samples), 1
	for i := range times {
		if i == 0 || x.once {
			x.prepare()
		}
		took := x.time(rounds)
		for !x.once && x.pipelined() && took < leastTime && rounds < mostRounds {
			rounds *= 4
			took = x.time(rounds)
		}
		times[i] = took / time.Duration(rounds)
	}
	return slices.Min(times)
}

func (x *trial) pipelined() bool {
	return x.listen == "" && !strings.HasPrefix(string(x.run), "/") && !strings.HasPrefix(string(x.run), "quolistctl")
}

func (x *trial) empty() {
	x.conn.Do("FLUSHALL")
	if x.addr == x.redis {
		return
	}
	var commands [][]string
	for _, policy := range x.conn.Do("QPOLICY LIST").Elems {
		commands = append(commands, []string{"QPOLICY", "DEL", policy.Elems[1].Text})
	}
	x.conn.Pipeline(commands...)
}

func (x *trial) prepare() {
	x.empty()
	if x.source != "" {
		client.Connect(x.t, x.redis).Pipeline(x.round("FLUSHALL;"+x.source, fillWidth)...)
	}
	x.compile(x.round(x.fill, fillWidth))()
	if x.subscribe != "" {
		x.subscribeAll()
	}
}

// subscribeAll gives one idle connection all of the job's subscriptions.
func (x *trial) subscribeAll() {
	subscriber := client.Connect(x.t, x.addr)
	for _, step := range x.round(x.subscribe, fillWidth) {
		subscriber.Send("%s", strings.Join(step, " "))
		for range step[1:] {
			subscriber.Receive()
		}
	}
}

// park has n other connections wait for the round, blocked or subscribed.
func (x *trial) park() {
	subscribes := strings.HasPrefix(string(x.listen), "SUBSCRIBE")
	if subscribes && x.others != nil {
		return
	}
	for len(x.others) < x.n {
		x.others = append(x.others, client.Connect(x.t, x.addr))
	}
	for i, step := range x.round("["+x.listen+"]", 1) {
		x.others[i].Send("%s", strings.Join(step, " "))
	}
	if subscribes {
		x.hear()
		return
	}
	x.conn.WaitBlocked(x.n)
	// A router counts a client as blocked before its shards do. This passes through them all.
	x.conn.Pipeline(x.round("FLUSHDB", 1)...)
}

// hear reads one reply on each of the other connections.
func (x *trial) hear() {
	for _, other := range x.others {
		if reply := other.Receive(); reply.IsError() || reply.Null {
			x.t.Fatalf("%s got %s", x.listen, reply)
		}
	}
}

func (x *trial) time(rounds int) time.Duration {
	var steps [][]string
	for range rounds {
		steps = append(steps, x.round(x.run, x.n)...)
	}
	run := x.compile(steps)
	if x.listen != "" {
		x.park()
	}
	if strings.HasPrefix(string(x.run), "/") {
		time.Sleep(pageRest)
	}
	began := time.Now()
	run()
	x.hear()
	for x.until != "" && x.conn.Pipeline(x.round(x.until, 1)...)[0].Int != int64(x.n) {
		if time.Since(began) > proc.Patience {
			x.t.Fatalf("%s never gave %d", x.until, x.n)
		}
	}
	return time.Since(began)
}

// compile returns a function that runs steps, with each stretch of commands
// already encoded as one pipeline.
func (x *trial) compile(steps [][]string) func() {
	var actions []func()
	var pipeline []byte
	flush := func() {
		if request := pipeline; request != nil {
			request = client.Append(request, "ECHO", endMark)
			actions, pipeline = append(actions, func() { x.exchange(request) }), nil
		}
	}
	for _, step := range steps {
		switch {
		case step[0] == "quolistctl":
			flush()
			actions = append(actions, func() { x.ctl(step[1:]) })
		case step[0][0] == '/':
			flush()
			actions = append(actions, func() { x.get(step[0]) })
		default:
			pipeline = client.Append(pipeline, step...)
		}
	}
	flush()
	return func() {
		for _, action := range actions {
			action()
		}
	}
}

const endMark = "end-of-pipeline"

var replies = make([]byte, 256<<10)

// exchange sends a pipeline and reads up to endMark. Parsing the replies would take
// longer than making them. No value in the table has a line that starts with a
// dash, so such a line is an error.
func (x *trial) exchange(request []byte) {
	_ = x.socket.SetDeadline(time.Now().Add(proc.Patience)) // if it fails, so does the read
	go func() { _, _ = x.socket.Write(request) }()          // likewise
	end := []byte(endMark + "\r\n")
	for seen := []byte("\n"); !bytes.HasSuffix(seen, end); {
		kept := copy(replies, seen[max(0, len(seen)-len(end)):])
		n, err := x.socket.Read(replies[kept:])
		if err != nil {
			x.t.Fatalf("%v", err)
		}
		seen = replies[:kept+n]
		if _, failure, failed := bytes.Cut(seen, []byte("\n-")); failed && (x.refusal == "" || !startsAs(failure, x.refusal)) {
			x.t.Fatalf("%.200q", failure)
		}
	}
}

// startsAs allows for text that a read has cut short.
func startsAs(text []byte, prefix string) bool {
	return strings.HasPrefix(prefix, string(text[:min(len(text), len(prefix))]))
}

func (x *trial) ctl(args []string) {
	if output, exit := x.cluster.Nodes[0].Ctl(args...); exit != 0 {
		x.t.Fatalf("quolistctl %s exited with %d:\n%s", args, exit, output)
	}
}

func (x *trial) get(path string) {
	response, err := http.Get("http://" + x.cluster.Nodes[0].HTTPAddr + path)
	if err != nil {
		x.t.Fatalf("%v", err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		x.t.Fatalf("%s: %s, %v", path, response.Status, err)
	}
}
