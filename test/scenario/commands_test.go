package scenario

import (
	"errors"
	"io"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
)

// TestOneServer shares one cluster among checks that inject no faults.
func TestOneServer(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	keys := c.Keys("q")
	hi, lo := keys[0], keys[1]
	run := func(name string, test func(*testing.T, *client.Tester)) {
		t.Run(name, func(t *testing.T) {
			conn := client.Connect(t, router.Addr)
			conn.Do("FLUSHALL")
			test(t, conn)
		})
	}

	run("PopPrefersItsFirstKeyOnAnyShard", func(_ *testing.T, conn *client.Tester) {
		for _, order := range [][2]string{{hi, lo}, {lo, hi}} {
			first, second := order[0], order[1]
			conn.Do("RPUSH %s x", second)
			conn.Do("RPUSH %s y", first)
			conn.Send("BRPOP %s %s 1", first, second).Want(`[%q "y"]`, first)
			conn.Send("BRPOP %s %s 1", first, second).Want(`[%q "x"]`, second)
		}
	})

	run("TransactionReadsTwoShardsAndDatabasesAreSeparate", func(_ *testing.T, conn *client.Tester) {
		conn.Do("RPUSH %s a b", hi)
		conn.Do("RPUSH %s c", lo)
		conn.Send("MULTI").Want("OK")
		conn.Send("LLEN %s", hi).Want("QUEUED")
		conn.Send("LLEN %s", lo).Want("QUEUED")
		conn.Send("EXEC").Want("[2 1]")
		conn.Send("SELECT 12").Want("OK")
		conn.Send("LLEN %s", hi).Want("0")
	})

	run("MultiKeyCommandsServeEveryPosition", func(t *testing.T, conn *client.Tester) {
		shards := c.Status().Shards
		for away := range 3 {
			var names []string
			for i, name := range []string{"A", "B", "C"} {
				shard := shards[1]
				if i == away {
					shard = shards[2]
				}
				names = append(names, "@"+name, shard.Key(name))
			}
			checkMultiKeyCommands(t, conn, strings.NewReplacer(names...))
		}
	})

	run("BadTimeoutsGetThreeDifferentErrors", func(_ *testing.T, conn *client.Tester) {
		for _, command := range []string{"BLPOP " + hi, "BRPOP " + hi + " " + lo, "BRPOPLPUSH " + hi + " " + lo} {
			conn.Send("%s -1", command).Want("-ERR timeout is negative")
			conn.Send("%s abc", command).Want("-ERR timeout is not a float or out of range")
			conn.Send("%s 1e30", command).Want("-ERR timeout is out of range")
		}
	})

	run("SmallestIntegerIsOutOfRange", func(_ *testing.T, conn *client.Tester) {
		const outOfRange = "-ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807"
		conn.Do("RPUSH q a a")
		conn.Send("LPOS q a RANK -9223372036854775808").Want(outOfRange)
		conn.Send("LREM q -9223372036854775808 a").Want(outOfRange)
		conn.Send("LLEN q").Want("2")
	})

	run("PopCountsAtTheEdges", func(t *testing.T, conn *client.Tester) {
		conn.Do("RPUSH q a b c")
		if got := conn.Do("LPOP none 10").Raw; got != "*-1\r\n" {
			t.Errorf("got %q, want a null array", got)
		}
		conn.Send("LPOP q 0").Want("[]")
		conn.Send("LMPOP 1 q LEFT COUNT 4294967297").Want(`["q" ["a" "b" "c"]]`)
	})

	run("MalformedRequestClosesOnlyItsConnection", func(t *testing.T, conn *client.Tester) {
		bad := client.Connect(t, router.Addr)
		if err := bad.Conn.SendRaw([]byte("RPUSH q x\r\n*1\r\n$-2\r\n")); err != nil {
			t.Fatal(err)
		}
		bad.Want("1")
		bad.Want("-ERR Protocol error: invalid bulk length")
		if r, err := bad.Conn.Receive(); !errors.Is(err, io.EOF) {
			t.Errorf("got %s, %v; want the connection closed", r, err)
		}
		conn.Send("LLEN q").Want("1")
	})
}

// checkMultiKeyCommands runs scripts of "command => reply" steps, in which names
// supplies the keys @A, @B and @C.
func checkMultiKeyCommands(t *testing.T, conn *client.Tester, names *strings.Replacer) {
	t.Helper()
	const fill = "RPUSH @A a; RPUSH @B b; RPUSH @C c; "
	for _, script := range []string{
		fill + "EXISTS @A @B @C @A => 4; TOUCH @A @B @C => 3; DBSIZE => 3; DEL @A @B @C @A => 3; DBSIZE => 0",
		fill + "UNLINK @A @B @C => 3; EXISTS @A @B @C => 0",
		fill + `BLPOP @A @B @C 0 => ["@A" "a"]; BRPOP @A @B @C 0 => ["@B" "b"]; BLPOP @A @B @C 0 => ["@C" "c"]`,
		fill + `LMPOP 3 @A @B @C LEFT => ["@A" ["a"]]; BLMPOP 0 3 @A @B @C RIGHT COUNT 9 => ["@B" ["b"]]; ` +
			`LMPOP 3 @A @B @C LEFT => ["@C" ["c"]]; LMPOP 3 @A @B @C LEFT => nil`,
		fill + `LMOVE @A @B LEFT RIGHT => "a"; RPOPLPUSH @B @C => "a"; LRANGE @C 0 -1 => ["a" "c"]; DBSIZE => 2`,
		fill + `BLMOVE @A @B LEFT RIGHT 0 => "a"; BRPOPLPUSH @B @C 0 => "a"; LRANGE @C 0 -1 => ["a" "c"]; DBSIZE => 2`,
		`RPUSH @A 1 2; LMOVEM @A @B LEFT RIGHT EXACTLY 3 BULK => nil; LMOVEM @A @B LEFT RIGHT COUNT 3 BULK => ["1" "2"]; ` +
			`BLMOVEM @B @C LEFT RIGHT 0 EXACTLY 2 BULK => ["1" "2"]; LRANGE @C 0 -1 => ["1" "2"]; DBSIZE => 1`,
		fill + `RENAMENX @A @B => 0; RENAME @A @B => OK; RENAME @B @C => OK; LRANGE @C 0 -1 => ["a"]; DBSIZE => 1`,
		fill + `COPY @A @B => 0; COPY @A @B REPLACE => 1; COPY @B @C REPLACE => 1; LRANGE @C 0 -1 => ["a"]; DBSIZE => 3`,
		`MSET @A a @B b @C c => OK; MGET @C @A @B => ["c" "a" "b"]; DEL @A; MSETNX @A x @B x @C x => 0; EXISTS @A => 0`,
		`ZADD @A 1 a; ZADD @B 2 b; ZADD @C 3 c; BZPOPMIN @A @B @C 0 => ["@A" "a" "1"]; ` +
			`BZPOPMAX @A @B @C 0 => ["@B" "b" "2"]; BZPOPMIN @A @B @C 0 => ["@C" "c" "3"]`,
		`XADD @A 1-1 f a; XADD @B 1-1 f b; XADD @C 1-1 f c; ` +
			`XREAD STREAMS @A @B @C 0 1-1 0 => [["@A" [["1-1" ["f" "a"]]]] ["@C" [["1-1" ["f" "c"]]]]]`,
		"WATCH @A @B @C; RPUSH @A x; MULTI; EXEC => nil; WATCH @A @B @C; RPUSH @B x; MULTI; EXEC => nil; " +
			"WATCH @A @B @C; RPUSH @C x; MULTI; EXEC => nil; WATCH @A @B @C; MULTI; EXEC => []",
		fill + `EVAL return{redis.call('LPOP',KEYS[1]),redis.call('LPOP',KEYS[2]),redis.call('LPOP',KEYS[3])} 3 @A @B @C ` +
			`=> ["a" "b" "c"]; DBSIZE => 0`,
	} {
		conn.Do("FLUSHALL")
		script = names.Replace(script)
		for step := range strings.SplitSeq(script, "; ") {
			command, want, checked := strings.Cut(step, " => ")
			if got := conn.Send("%s", command).Receive(); got.IsError() || checked && got.String() != want {
				t.Errorf("in %s\n%s: got %s", script, step, got)
				break
			}
		}
	}
}
