package router

import (
	"regexp"
	"strings"
	"testing"

	"quolist/test/redisref"
)

// Each conversation is sent on a connection of its own, with ";" for CRLF.
var conversations = []string{
	`PING;ping a;PING a b;ECHO;ECHO "a\x00\r\n";nosuch;nosuch a b;QUIT now;PING`,
	`SELECT 15;SELECT 16;SELECT -1;SELECT x;SELECT 99999999999;TIME x;RESET x`,
	`HELLO;HELLO 4;HELLO x;HELLO 3 foo;HELLO 3 SETNAME;HELLO 3 AUTH a;CLIENT GETNAME`,
	`HELLO 3 AUTH default x SETNAME ann;CLIENT GETNAME;HELLO 2 SETNAME "a b";RESET;CLIENT GETNAME`,
	`ACL;ACL WHOAMI;ACL USERS;ACL LIST;ACL GETUSER default;ACL GETUSER x;ACL CAT x;ACL CAT a b;ACL DELUSER default`,
	`SLOWLOG;SLOWLOG RESET;SLOWLOG GET 0;SLOWLOG GET -2;SLOWLOG GET x;SLOWLOG GET 1 2`,
	`AUTH x;AUTH default x;AUTH a b c`,
	`CLIENT;CLIENT foo;CLIENT ID x;CLIENT SETNAME a;CLIENT SETNAME "\xff";CLIENT GETNAME;CLIENT SETNAME "";CLIENT GETNAME`,
	`CLIENT SETINFO lib-name a;CLIENT SETINFO LIB-VER "a b";CLIENT SETINFO foo x;CLIENT MAINT_NOTIFICATIONS on;CLIENT TRACKING off`,
	`CLIENT LIST TYPE foo;CLIENT LIST TYPE master;CLIENT LIST ID x;CLIENT LIST ID 0;CLIENT LIST ID;CLIENT LIST foo`,
	`CLIENT KILL foo;CLIENT KILL ID 0;CLIENT KILL ID x;CLIENT KILL ID 99999;CLIENT KILL TYPE x;CLIENT KILL USER x`,
	`CLIENT KILL SKIPME x;CLIENT KILL MAXAGE x;CLIENT KILL MAXAGE 0;CLIENT KILL MAXAGE 999;CLIENT KILL a b;CLIENT KILL ID 1 ID`,
	`CLIENT UNBLOCK x;CLIENT UNBLOCK 1 foo;CLIENT UNBLOCK 99999 ERROR;CLIENT UNBLOCK 1 error x`,
	`WAIT 0 0;WAIT x 0;WAIT 0 x;WAIT 0 -1;WAIT 0 9223372036854775807`,
	`WAITAOF 2 0 0;WAITAOF x 0 0;WAITAOF 0 -1 0;WAITAOF 0 x 0;WAITAOF 0 0 -1`,
	`CONFIG GET;CONFIG GET nosuch;CONFIG GET MAXMEMORY-P*;CONFIG GET DATABASES databases;INFO nosuch;INFO cluster;ROLE`,
	`COMMAND GETKEYS nosuch;COMMAND GETKEYS ping;COMMAND GETKEYS llen;COMMAND GETKEYS blmove a b LEFT LEFT 0`,
	`COMMAND GETKEYS lmpop 9 a LEFT;COMMAND GETKEYS lmpop 2 a b LEFT;COMMAND GETKEYS eval x 0;COMMAND GETKEYS object encoding k`,
	`COMMAND INFO nosuch;COMMAND DOCS nosuch;COMMAND LIST x;COMMAND LIST FILTERBY x y;COMMAND LIST FILTERBY PATTERN CLIENT|K*`,

	`EXEC;DISCARD;UNWATCH;MULTI;MULTI;WATCH a;EXEC;MULTI;LLEN q;DISCARD;EXEC`,
	`MULTI;nosuch;PING;EXEC;MULTI;LLEN;EXEC;MULTI;EXEC x;EXEC;EXEC x`,
	`MULTI;PING;SELECT 99;UNWATCH;CLIENT SETNAME ann;HELLO 3;CLIENT GETNAME;EXEC;CLIENT GETNAME`,
	`MULTI;CLIENT SETNAME ann;nosuch;EXEC;CLIENT GETNAME;MULTI;RESET;EXEC;MULTI;QUIT;PING`,
	`UNSUBSCRIBE;PUNSUBSCRIBE;UNSUBSCRIBE a "";PUNSUBSCRIBE a;SUBSCRIBE`,

	`PING;*x;PING`, `*2147483648`, `*01`, `*+1`, `*-1;*0;;PING`, `*1;x`, `*1;`, "*1;\xff", `*1;$-1`, `*1;$-2`, `*1;$x`,
	`*1;$536870913`, `*1;$9223372036854775807`, `*1;$4;PINGxxPING`, `$4;PING`, `*2;$4;ECHO;$9;a`,
	`ECHO "a`, `ECHO "a"b`, `ECHO 'a`, `ECHO a"b c" ;ECHO 'a\'\n';ECHO "\x4g\x41\q\a";ECHO ""`, "\t ECHO\va\n\fECHO a\fb",
}

// helloDetails matches the parts of HELLO's reply that are the server's own.
var helloDetails = regexp.MustCompile(`(?s)version\r\n\$\d+\r\n[\d.]+|\nid\r\n:\d+|modules\r\n(\*0|\*1\r\n.*?args\r\n\*0)`)

func TestRepliesMatchRedis(t *testing.T) {
	redis := redisref.Start(t)
	_, addr := startRouter(t, 0)
	compare := func(input string) {
		got := helloDetails.ReplaceAllString(exchange(t, addr, input), "")
		want := helloDetails.ReplaceAllString(exchange(t, redis, input), "")
		if got != want {
			t.Errorf("%.200q\n got %q\nwant %q", input, got, want)
		}
	}
	for _, conversation := range conversations {
		input := strings.ReplaceAll(conversation+";", ";", "\r\n")
		compare(input)
		compare("HELLO 3\r\n" + input)
	}
	compare(strings.Repeat("1", maxLine+1))
	compare("*" + strings.Repeat("1", maxLine+1))
	// Redis 8.8 loses these replies when they are part of a pipeline.
	compare("AUTH nobody x\r\n")
	compare("HELLO 3 AUTH nobody x\r\n")
}
