package security

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/redisref"
)

// Each conversation starts on a new connection, as the default user.
var conversations = []string{
	`ACL SETUSER a; ACL GETUSER a; ACL LIST; ACL USERS; AUTH a x; ACL DELUSER a nobody; ACL DELUSER a`,
	`ACL SETUSER a on nopass ~q:* %R~r:* %W~w:* %rw~x %R~y %W~y &n:* &n:* +@list -lpop +client|id; ACL LIST; HELLO 3; ACL GETUSER a`,
	`ACL SETUSER a allkeys allchannels allcommands -@dangerous +info -client|id -CLIENT +get -get -debug; ACL LIST`,
	`ACL SETUSER a ~x; ACL SETUSER a &x; ACL SETUSER a resetkeys resetchannels nocommands off; ACL LIST; ACL SETUSER a on reset; ACL LIST`,
	`ACL SETUSER a on bogus; ACL SETUSER a +nosuch; ACL SETUSER a +@nosuch; ACL SETUSER a %X~a; ACL SETUSER a %~a; ACL SETUSER a +client|nosuch; ACL LIST`,
	`ACL SETUSER a on >one +acl|whoami #3fc4ccfe745870e2c0d99f71f30ff0656c8dedd41cc1d7d3d376b0dbe685e2f3; ACL LIST; AUTH a two; ACL WHOAMI; AUTH a one; AUTH a three; ACL WHOAMI; PING`,
	`ACL SETUSER a <one; AUTH a one; ACL SETUSER a off; AUTH a two; ACL SETUSER a on resetpass; AUTH a two; ACL LIST`,
	`ACL SETUSER a reset on nopass +@all -@dangerous -lpop ~q:* &n:*; AUTH a x; RPUSH q:1 a; RPUSH z a; LPOP q:1; LMOVE q:1 z LEFT LEFT; MSET q:2 a z b; BLPOP q:9 z 1; WATCH z; FLUSHALL; KEYS *; INFO nosuch; CLIENT LIST; ACL LIST; CONFIG GET x`,
	`AUTH a x; PUBLISH n:1 a; PUBLISH z a; SUBSCRIBE n:1 z; PSUBSCRIBE n:1*; PSUBSCRIBE n:*`,
	`AUTH a x; MULTI; RPUSH q:1 b; RPUSH z b; EXEC; LLEN q:1; RESET; ACL WHOAMI`,
	`AUTH a x; EVAL return(1) 1 z; EVAL return(redis.call('llen','q:1')) 0; EVAL return(redis.call('rpush','z',1)) 1 q:1; EVAL return(redis.pcall('lpop','q:1')) 0; EVAL return(redis.call('publish','z',1)) 0`,
	`ACL SETUSER a reset on nopass +@all %R~r %W~w; AUTH a x; RPUSH w a; RPUSH r a; LRANGE r 0 1; LRANGE w 0 1; LLEN w; LLEN z; LPOP w; LPOP r; LMOVE r w LEFT LEFT; COPY r w; DEL w; SET w a; SET w a GET; INCR w; EVAL_RO return(1) 1 r; EVAL return(1) 1 r`,
	`ACL SETUSER a reset on nopass +multi; AUTH a x; MULTI; EXEC; HELLO 2 AUTH default x; ACL WHOAMI`,
	`ACL SETUSER default >pw; PING; RESET; PING; nosuch; LLEN; MULTI; EXEC; HELLO; HELLO 3; AUTH x; HELLO 3 AUTH default x; HELLO 3 AUTH default pw; ACL WHOAMI`,
}

// ownDetails matches hashes, which are salted here, and what HELLO says of the server.
var ownDetails = regexp.MustCompile(`[0-9a-f]{64}|"server".*`)

func TestRepliesMatchRedis(t *testing.T) {
	t.Parallel()
	redis, ours := redisref.Start(t), cluster.Start(t, cluster.Options{Nodes: 1}).Nodes[0].Addr
	for _, conversation := range conversations {
		a, b := client.Connect(t, ours), client.Connect(t, redis)
		for line := range strings.SplitSeq(conversation, ";") {
			got := ownDetails.ReplaceAllString(a.Send("%s", line).Receive().String(), "")
			want := ownDetails.ReplaceAllString(b.Send("%s", line).Receive().String(), "")
			if got != want {
				t.Errorf("%s\n got %s\nwant %s", line, got, want)
			}
		}
	}
}

// An ACL written for Redis must not give more here than it does there.
func TestCategoriesMatchRedis(t *testing.T) {
	t.Parallel()
	redis, ours := client.Connect(t, redisref.Start(t)), cluster.Start(t, cluster.Options{Nodes: 1}).Nodes[0].Connect()
	common := func(names, known []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(known, name) })
	}
	shared := common(ours.Do("COMMAND LIST").Strings(), redis.Do("COMMAND LIST").Strings())
	var differences []string
	for _, category := range ours.Do("ACL CAT").Strings() {
		got, want := ours.Do("ACL CAT %s", category).Strings(), redis.Do("ACL CAT %s", category).Strings()
		for _, name := range shared {
			if here := slices.Contains(got, name); here != slices.Contains(want, name) {
				differences = append(differences, fmt.Sprintf("%s in @%s: %v", name, category, here))
			}
		}
	}
	if len(differences) > 0 {
		t.Error(strings.Join(differences, "\n"))
	}
}
