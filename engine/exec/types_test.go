package exec_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/engine/exec"
	"quolist/test/client"
	"quolist/test/proc"
	"quolist/test/redisref"
	"quolist/test/workload"
)

var typeFamilies = map[string]func(*workload.Generator) [][]byte{
	"strings":     (*workload.Generator).Strings,
	"bitfields":   (*workload.Generator).Bitfields,
	"hashes":      (*workload.Generator).Hashes,
	"sets":        (*workload.Generator).Sets,
	"sorted sets": (*workload.Generator).SortedSets,
	"by name":     (*workload.Generator).SortedSetsByName,
	"streams":     (*workload.Generator).Streams,
}

func TestTypesMatchRedis(t *testing.T) {
	for name, family := range typeFamilies {
		t.Run(name, func(t *testing.T) { differential(t, 3000, family) })
	}
}

func TestTypesFailWatchWhenRedisDoes(t *testing.T) {
	conn, err := client.Dial(redisref.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for name, family := range typeFamilies {
		t.Run(name, func(t *testing.T) {
			s, g, told := newServer(), workload.New(proc.Seed(t), []string{"k"}), new(recorder)
			s.ctx.Observer, s.ctx.Now = told, time.Now().UnixMilli()
			askRedis(t, conn, [][][]byte{{[]byte("FLUSHALL")}})
			var commands, watched [][][]byte
			for len(commands) < 500 {
				// Redis forgets WATCH when a BITFIELD pads a string and all its writes FAIL.
				if args := family(g); !workload.MayPark(args) && !strings.Contains(strings.ToLower(workload.Format(args)), `"fail"`) {
					commands = append(commands, args)
					watched = append(watched, bytes.Fields([]byte("WATCH k")), args, [][]byte{[]byte("MULTI")}, [][]byte{[]byte("EXEC")})
				}
			}
			replies := askRedis(t, conn, watched)
			for i, args := range commands {
				told.events = nil
				s.run(args)
				if got, want := slices.Contains(told.events, "changed 0 k"), replies[4*i+3] == "*-1\r\n"; got != want {
					t.Errorf("%s: changed = %v, but in Redis %v", workload.Format(args), got, want)
				}
			}
		})
	}
}

// expect runs commands, each followed by its rendered reply.
func (s *server) expect(t *testing.T, steps ...string) {
	t.Helper()
	for step := range slices.Chunk(steps, 2) {
		if got := render(s.call(t, strings.Fields(step[0])...)); got != step[1] {
			t.Errorf("%s: got %.200s, want %s", step[0], got, step[1])
		}
	}
}

// popKeeper remembers the last pop.
type popKeeper struct {
	recorder
	elements [][]byte
}

func (k *popKeeper) Popped(_ int, _ []byte, _ exec.End, elements [][]byte) {
	k.elements = nil
	for _, element := range elements {
		k.elements = append(k.elements, bytes.Clone(element))
	}
}

func TestPoppedMembersGoBack(t *testing.T) {
	s, pop := newServer(), new(popKeeper)
	s.ctx.Observer = pop
	s.expect(t, "ZADD z -inf a 0.1 b 3 c", "3", "ZPOPMIN z 5", `["a" "-inf" "b" "0.1" "c" "3"]`, "ZADD z 9 c", "1")
	exec.PutBack(s.ctx, []byte("z"), exec.Scored, pop.elements)
	s.expect(t, "ZRANGE z 0 -1 WITHSCORES", `["a" "-inf" "b" "0.1" "c" "9"]`, "BZPOPMAX z 0", `["z" "c" "9"]`, "SET z x", "OK")
	exec.PutBack(s.ctx, []byte("z"), exec.Scored, pop.elements)
	s.expect(t, fmt.Sprintf("LRANGE %s 0 -1", exec.LostAndFound([]byte("z"))), `["9" "c"]`)
}

func TestParkedXReadKeepsItsPlaceInTheStream(t *testing.T) {
	s := newServer()
	s.ctx.MayBlock = true
	s.expect(t, "XADD a 5 f old", `"5-0"`, "XREAD STREAMS a $", "nil-array", "XREAD BLOCK 0 STREAMS a b c $ $ 7", "parked")
	retry := string(bytes.Join(s.ctx.Retry, []byte(" ")))
	if retry != "XREAD BLOCK 0 STREAMS a b c 5-0 0-0 7" {
		t.Fatalf("the command to park is %q", retry)
	}
	s.expect(t, retry, "parked", "XADD a 6 f new", `"6-0"`, retry, `[["a" [["6-0" ["f" "new"]]]]]`)
}

func TestStreamIDsRiseWhenTheClockGoesBack(t *testing.T) {
	s := newServer()
	s.expect(t, "XADD s * f v", `"1000000-0"`, "XADD s MAXLEN 0 * f v", `"1000000-1"`, "XLEN s", "0")
	s.ctx.Now = 5
	s.expect(t, "XADD s * f v", `"1000000-2"`)
}

func TestApproximateTrimStopsAtItsLimit(t *testing.T) {
	s := newServer()
	for range 10_050 {
		s.do("XADD s * f v")
	}
	s.expect(t, "XTRIM s MAXLEN ~ 10", "10000", "XTRIM s MAXLEN ~ 10 LIMIT 5", "5", "XTRIM s MAXLEN ~ 10 LIMIT 0", "35")
}

func TestStringsExpire(t *testing.T) {
	s := newServer()
	s.expect(t, "SET lock a NX PX 50", "OK", "SET lock b NX PX 50", "nil", "PSETEX n 50 1", "OK", "INCR n", "2", "PTTL n", "50")
	s.ctx.Now += 51
	s.expect(t, "SET lock b NX KEEPTTL", "OK", "PTTL lock", "-1", "INCR n", "1", "PTTL n", "-1")
}

func TestHugeRequestsAreRefused(t *testing.T) {
	const outOfRange, tooLong = "ERR value is out of range", "ERR string exceeds maximum allowed size (proto-max-bulk-len)"
	s := newServer()
	s.call(t, "HSET", "h", "f", strings.Repeat("v", 1<<20))
	s.expect(t,
		"SADD s a", "1", "SRANDMEMBER s -4611686018427387904", outOfRange,
		"ZADD z 1 a", "1", "ZRANDMEMBER z -1000001", outOfRange,
		"HRANDFIELD h -1000 WITHVALUES", outOfRange,
		"SETRANGE big 536870911 x", "536870912", "APPEND big x", tooLong, "BITFIELD big SET u8 4294967295 1", tooLong)
	if picks := s.call(t, "HRANDFIELD", "h", "-1000"); len(picks.Elems) != 1000 {
		t.Errorf("values that were not asked for counted against the reply: %.80s", picks.Raw)
	}
}

func TestRandomPicksAreFair(t *testing.T) {
	const members, rounds = 10, 2000
	for _, line := range []string{"SRANDMEMBER s 3", "SRANDMEMBER s -3", "SPOP s 3"} {
		s, picked := newServer(), map[string]int{}
		for round := range rounds {
			s.do("SADD s 0 1 2 3 4 5 6 7 8 9")
			s.ctx.Seed = uint64(round)
			distinct := map[string]bool{}
			for _, member := range s.call(t, strings.Fields(line)...).Elems {
				picked[string(member.Str)]++
				distinct[string(member.Str)] = true
			}
			if len(distinct) != 3 && !strings.Contains(line, "-") {
				t.Fatalf("%s picked %v", line, distinct)
			}
		}
		for member := range members {
			if n, fair := picked[strconv.Itoa(member)], 3*rounds/members; n < fair*8/10 || n > fair*12/10 {
				t.Errorf("%s picked %d in %d of %d rounds", line, member, n, rounds)
			}
		}
	}
}

func TestScansPageThroughLargeValues(t *testing.T) {
	const size = 2000
	s := newServer()
	for i := range size {
		s.do(fmt.Sprint("HSET h m", i, " 1"))
		s.do(fmt.Sprint("SADD s m", i))
		s.do(fmt.Sprint("ZADD z 1 m", i))
	}
	for name, key := range map[string]string{"HSCAN": "h", "SSCAN": "s", "ZSCAN": "z"} {
		seen, pages := map[string]bool{}, 0
		for cursor := "0"; pages == 0 || cursor != "0"; pages++ {
			page := s.call(t, name, key, cursor, "COUNT", "100")
			cursor = string(page.Elems[0].Str)
			for _, element := range page.Elems[1].Elems {
				seen[string(element.Str)] = true
			}
		}
		if delete(seen, "1"); len(seen) != size || pages != size/100 {
			t.Errorf("%s saw %d members in %d pages", name, len(seen), pages)
		}
	}
}

func TestEverydayCommandsDoNotAllocate(t *testing.T) {
	s := newServer()
	s.do("ZADD z 1 a 2 b 3 c")
	for _, line := range []string{
		"SET k value", "GET k", "INCR n", "HSET h f v", "HINCRBY h n 1", "HGET h f", "HGETALL h", "SADD s a", "SISMEMBER s a",
		"ZSCORE z a", "ZRANGEBYSCORE z -inf 2 LIMIT 0 1",
	} {
		args := bytes.Fields([]byte(line))
		if n := testing.AllocsPerRun(100, func() { s.run(args) }); n > 0 {
			t.Errorf("%s allocates %v times", line, n)
		}
	}
}
