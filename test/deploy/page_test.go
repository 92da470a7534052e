//go:build deploy && linux

package deploy

import (
	"flag"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

func TestStatusPage(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	node := c.Nodes[0]
	conn := node.Connect()
	shownAs := map[string]string{
		`<img src=x onerror="document.title='owned'">`:     `<img src=x onerror="document.title='owned'">`,
		`"></span><script>document.title='owned'</script>`: `"></span><script>document.title='owned'</script>`,
		"&lt;b&gt;":              "&lt;b&gt;",
		"__proto__":              "__proto__",
		"\x00\xff\r\n\u202e":     `\x00\xff\r\n\u202e`,
		"очередь":                "очередь",
		strings.Repeat("w", 1e5): strings.Repeat("w", 128) + "...",
	}
	for key := range shownAs {
		conn.Pipeline([]string{"RPUSH", key, "a"})
	}
	conn.Pipeline([]string{"ACL", "SETUSER", "default", "resetpass", ">" + password})
	conn = login(t, node.Addr)
	login(t, node.Addr).Send("BLPOP idle 0")

	b := newBrowser(t)
	address := url.URL{Scheme: "http", User: url.UserPassword("default", password), Host: node.HTTPAddr, Path: "/"}
	fetch(t, address.String(), "quolist")
	b.call("Page.navigate", params{"url": address.String()}, nil)
	b.waitText("#verdict", "Healthy", "Tolerates 1 node failure")
	b.waitText("#grid", "n1", "n2", "n3", "Control", "Shard 4", "leader", "follower", "lag 0")
	b.waitText("#totals", "Nodes up\n3 of 3", "Waiters\n1")
	for _, text := range shownAs {
		b.waitText(".key", text)
	}
	for expression, want := range map[string]string{
		`document.title`: "quolist: healthy",
		`document.querySelectorAll("main img, main script, .key *").length`:                           "0",
		`document.querySelectorAll("#grid .leader").length`:                                           "5",
		`document.documentElement.scrollWidth <= innerWidth`:                                          "true",
		`performance.getEntriesByType("resource").every(r => new URL(r.name).host === location.host)`: "true",
	} {
		if got := b.eval(expression); got != want {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}

	// The deepest queue comes first, with a rate above zero in its plot.
	proc.Eventually(t, "a plot of the push rate", func() error {
		conn.Do("RPUSH busy a b c")
		if height := b.eval(`document.querySelector("#queues tr .plot .in polyline").getBBox().height`); height != "34" {
			return fmt.Errorf("its height is %s", height)
		}
		return nil
	})
	b.waitText("#queues tr:first-child .key", "busy")
	if len(b.complaint) > 0 {
		t.Errorf("the browser said %q", b.complaint)
	}
	if got := b.eval(`document.body.innerHTML = "<b>markup</b>"`); !strings.Contains(got, "TrustedHTML") {
		t.Errorf("the policy lets a script make markup: %s", got)
	}

	c.Nodes[1].Kill()
	b.waitText("#verdict", "Degraded", "Tolerates no node failures")
	b.waitText("#grid .replica.bad", "down")
	b.waitText("#problems", "node n2 does not answer")
	c.Nodes[2].Kill()
	b.waitText("#verdict", "Unavailable")
	b.waitText("#missing", "without shard 1, 2, 3, 4")
	node.Kill()
	b.waitText("#connection", "not updating")
}

var screenshot = flag.String("screenshot", "", "save a picture of the status page under load to this `file`, relative to the repository")

func TestScreenshot(t *testing.T) {
	if *screenshot == "" {
		t.Skip("needs -screenshot")
	}
	c := cluster.Start(t, cluster.Options{Args: []string{"--max-memory=64MiB"}})
	conn := c.Nodes[0].Connect()
	job := strings.Repeat("j", 600)
	push := func(key string, n int) []string {
		return append([]string{"RPUSH", key}, slices.Repeat([]string{job}, n)...)
	}
	conn.Pipeline(push("thumbnails", 18000), push("emails", 2500), push("webhooks", 300))
	conn.Do("QPOLICY SET working:* RECLAIM-AFTER 600000")
	conn.Pipeline(slices.Repeat([][]string{client.Line("LMOVE emails working:mailer LEFT RIGHT")}, 16)...)
	conn.Pipeline(slices.Repeat([][]string{client.Line("QPUSH webhooks RIGHT DELAY 600000 ELEMENTS retry")}, 124)...)
	for range 8 {
		c.Nodes[1].Connect().Send("BLPOP password-resets 0")
	}
	b := newBrowser(t)
	b.call("Page.navigate", params{"url": "http://" + c.Nodes[0].HTTPAddr}, nil)
	const period = 100 * time.Millisecond
	ticks := time.Tick(period)
	for i := range int(62 * time.Second / period) {
		<-ticks
		wave := func(mean, swing, length float64) int { return int(mean + swing*math.Sin(float64(i)/length)) }
		conn.Pipeline(
			push("thumbnails", wave(25, 10, 31)), client.Line("LPOP thumbnails %d", wave(42, 4, 13)),
			push("emails", wave(70, 60, 47)), client.Line("LPOP emails %d", wave(70, 5, 17)),
			push("webhooks", wave(9, 7, 19)), client.Line("LPOP webhooks 7"),
		)
	}
	b.waitText("#verdict", "Healthy")
	var picture struct{ Data []byte }
	b.call("Page.captureScreenshot", nil, &picture)
	must(t, os.WriteFile(filepath.Join(root, *screenshot), picture.Data, 0o644))
}
