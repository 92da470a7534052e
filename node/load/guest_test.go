package load

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/redcon"
)

func TestGuestDeletesAgainIfAPushMayYetRun(t *testing.T) {
	for name, test := range map[string]struct {
		reply   string        // to a push
		life    time.Duration // of a connection
		deletes int32
	}{
		"acknowledged":          {":1\r\n", time.Hour, 1},
		"refused":               {"-CLUSTERDOWN no majority\r\n", time.Hour, 1},
		"uncertain":             {"-UNCERTAIN it may have run\r\n", time.Hour, 2},
		"unanswered":            {"", time.Hour, 2},
		"cut off after the end": {"", time.Second, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var deletes atomic.Int32
				serve := func(socket net.Conn) {
					for in := redcon.NewReader(socket); ; {
						command, err := in.ReadCommand()
						if err != nil {
							return
						}
						reply := test.reply
						if string(command.Args[0]) == "DEL" {
							deletes.Add(1)
							reply = ":1\r\n"
						} else {
							time.Sleep(time.Millisecond) // the clock moves only while all wait
						}
						if _, err := io.WriteString(socket, reply); err != nil {
							return
						}
					}
				}
				options := brief("node")
				options.Guest = true
				options.Dial = func(context.Context, string) (net.Conn, error) {
					near, far := net.Pipe()
					go serve(far)
					time.AfterFunc(test.life, func() { far.Close() })
					return near, nil
				}
				_, err := Run(t.Context(), Push(1, 1, 10, 1), options)
				if got := deletes.Load(); got != test.deletes {
					t.Errorf("deleted the keys %d times and returned %v, want %d times", got, err, test.deletes)
				}
			})
		})
	}
}
