package exec_test

import (
	"bufio"
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/slot"
	"quolist/test/proc"
	"quolist/test/workload"
)

func decode(encoded []byte) (*keyspace.Keyspace, error) {
	return keyspace.Decode(bufio.NewReader(bytes.NewReader(encoded)))
}

// A replica that is restored from snapshots again and again must keep in step
// with one that is only cloned, and each clone must keep what it had.
func TestReplicasAgreeAndChangesAreReported(t *testing.T) {
	g := workload.New(proc.Seed(t), someKeys)
	leader, follower := newServer(), newServer()
	var seen recorder
	leader.ctx.Observer, leader.ctx.MayBlock, follower.ctx.MayBlock = &seen, true, true
	before := leader.encoded(t)
	for step := range 15000 {
		args, clone := g.Next(), newServer()
		if step%3 == 0 {
			clone.ctx.Keys = leader.ctx.Keys.Clone()
		}
		if step%50 == 0 {
			var err error
			if follower.ctx.Keys, err = decode(before); err != nil {
				t.Fatal(err)
			}
		}
		seen.events = nil
		leader.ctx.Now += 2_000_000 // so that keys do expire
		follower.ctx.Now = leader.ctx.Now
		reply, other, after := leader.run(args), follower.run(args), leader.encoded(t)
		spec, err := command.Lookup(args)
		harmless := err != nil || !spec.Is(command.Write) || reply[0] == '-' || string(reply) == parked
		var fault string
		switch {
		case !bytes.Equal(reply, other) && spec.Parent == nil: // OBJECT and MEMORY show the layout
			fault = fmt.Sprintf("the replicas reply %.80q and %.80q", reply, other)
		case !bytes.Equal(after, follower.encoded(t)):
			fault = "the replicas' data differ"
		case step%3 == 0 && !bytes.Equal(before, clone.encoded(t)):
			fault = "a clone changed"
		case harmless && len(seen.events) > 0:
			fault = fmt.Sprint("nothing should change, but ", seen.events)
		case len(seen.events) == 0 && !bytes.Equal(before, after):
			fault = "a change was not reported"
		}
		if before = after; fault != "" {
			t.Fatalf("step %d, %s: %s", step, workload.Format(args), fault)
		}
	}
}

// transfer copies a key as a RENAME between shards does, and counts the pieces.
func transfer(t *testing.T, from, to *server, key string) (pieces int) {
	for cursor := ""; ; {
		dumped := from.call(t, "_dump", key, cursor)
		if dumped.Kind == '_' {
			return pieces
		}
		if got := render(to.call(t, "_load", "hidden", string(dumped.Elems[1].Str))); got != "OK" {
			t.Fatalf("_load: %s", got)
		}
		pieces++
		if cursor = string(dumped.Elems[0].Str); cursor == "" {
			to.call(t, "_install", key, strconv.FormatInt(dumped.Elems[2].Int, 10), "hidden")
			return pieces
		}
	}
}

func TestTransferKeepsEveryType(t *testing.T) {
	g, from := workload.New(proc.Seed(t), someKeys), newServer()
	for range 200 {
		for range 30 {
			from.run(g.Next())
		}
		to := newServer()
		for _, key := range from.call(t, "KEYS", "*").Elems {
			transfer(t, from, to, string(key.Str))
		}
		for db := 1; db < keyspace.Databases; db++ {
			from.ctx.Keys.Flush(db)
		}
		from.ctx.Keys.Sweep(from.ctx.Now, 100, nil, nil)
		if !bytes.Equal(from.encoded(t), to.encoded(t)) {
			t.Fatalf("%.200q arrived as %.200q", from.encoded(t), to.encoded(t))
		}
	}
}

func TestLargeTransferIsPiecewiseAndRestartable(t *testing.T) {
	from, to := newServer(), newServer()
	for i := range 3500 {
		from.call(t, "RPUSH", "big", fmt.Sprintf("%1000d", i))
	}
	first := string(from.call(t, "_dump", "big", "").Elems[1].Str)
	to.call(t, "_load", "hidden", first)
	if got := to.do("DBSIZE") + to.do("KEYS *"); got != ":0\r\n*0\r\n" {
		t.Errorf("a client sees the unfinished value: %q", got)
	}
	if pieces := transfer(t, from, to, "big"); pieces != 4 || !bytes.Equal(from.encoded(t), to.encoded(t)) {
		t.Errorf("%d pieces made a list of %q", pieces, to.do("LLEN big"))
	}
	for _, payload := range []string{"", "\x63\x01", first[:100]} {
		to.call(t, "_load", "hidden", first)
		if got := to.call(t, "_load", "hidden", payload); got.Kind != '-' {
			t.Errorf("loading %.10q gave %s", payload, render(got))
		}
		if got := to.call(t, "_install", "big", "0", "hidden"); got.Kind != '-' {
			t.Errorf("a part was installed after %.10q", payload)
		}
	}
}

func TestLostAndFoundSharesTheSlot(t *testing.T) {
	for _, key := range append([]string{"", "{}", "}{", "{x"}, someKeys...) {
		s, lost := newServer(), exec.LostAndFound([]byte(key))
		s.call(t, "SET", key, "text")
		s.call(t, "SET", string(lost), "text")
		exec.PutBack(s.ctx, []byte(key), exec.Left, [][]byte{[]byte("job")})
		lost = exec.LostAndFound(lost)
		if got := render(s.call(t, "LPOP", string(lost))); got != `"job"` || slot.Of(lost) != slot.Of([]byte(key)) {
			t.Errorf("%q, for %q, is in slot %d and held %s", lost, key, slot.Of(lost), got)
		}
	}
}

func TestEveryDataCommandHasAHandler(t *testing.T) {
	for _, spec := range command.All() {
		if spec.Is(command.Local|command.System|command.Script|command.Internal) || spec.Subcommands != nil {
			continue
		}
		line := strings.ReplaceAll(spec.Name, "|", " ")
		line += strings.Repeat(" x", max(spec.Arity, -spec.Arity)-len(strings.Fields(line)))
		if reply := newServer().do(line); strings.Contains(reply, "cannot run") {
			t.Errorf("%s: %s", line, reply)
		}
	}
}

// FuzzDecode is here rather than in package keyspace so that it covers every
// type, and can run commands on whatever is accepted.
func FuzzDecode(f *testing.F) {
	g, s := workload.New(1, someKeys), newServer()
	for range 40 {
		for range 25 {
			s.run(g.Next())
		}
		if seed := s.encoded(f); len(seed) < 1000 {
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		keys, err := decode(input)
		if err != nil {
			return
		}
		g, s, again := workload.New(uint64(len(input)), someKeys), newServer(), newServer()
		s.ctx.Keys = keys
		for range 10 {
			s.run(g.Next())
		}
		if again.ctx.Keys, err = decode(s.encoded(t)); err != nil || !bytes.Equal(s.encoded(t), again.encoded(t)) {
			t.Errorf("accepted data does not survive a round trip: %v", err)
		}
	})
}
