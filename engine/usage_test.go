package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Replies are replicated state, and the bench fails if its twin's differ.
func TestDescriptionsOfValuesDoNotDependOnHistory(t *testing.T) {
	random, b := rand.New(rand.NewPCG(1, 0)), newBench(t)
	changes := []string{
		"RPUSH list %[2]s", "LPUSH list %[2]s", "LPOP list", "LSET list 0 %[2]s",
		"HSET hash %[1]d %[2]s", "HDEL hash %[1]d", "SADD set %[2]s", "SPOP set",
		"ZADD zset %[1]d %[2]s", "ZPOPMIN zset", "XADD stream MAXLEN 5 * f %[2]s",
		"APPEND string %[2]s", "SET string %[2]s", "SETRANGE string %[1]d00 %[2]s",
	}
	for range 600 {
		change := fmt.Sprintf(changes[random.IntN(len(changes))], random.IntN(8), strings.Repeat("x", 1<<random.IntN(13)))
		change, _, _ = strings.Cut(change, "%!")
		key := strings.Fields(change)[1]
		b.do(fmt.Sprintf("c: %s; MEMORY USAGE %s; OBJECT ENCODING %s", change, key, key))
		if replies := b.take()[0].replies(); len(replies) != 3 || replies[1].Kind == '-' {
			t.Fatalf("after %.40s, the replies are %v", change, replies)
		}
	}
}
