//go:build deploy && linux

package deploy

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"quolist/test/proc"
)

// browser drives one tab of headless Chromium over its debugging pipe, which
// carries JSON messages that each end in a zero byte.
type browser struct {
	t         *testing.T
	to, from  *os.File
	messages  *bufio.Reader
	session   string
	lastID    int
	complaint []string // exceptions, refused loads and policy violations
}

type params = map[string]any

func newBrowser(t *testing.T) *browser {
	in, to, err := os.Pipe()
	must(t, err)
	from, out, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { to.Close(); from.Close() })
	// Chromium refuses to start as root with its sandbox, and these tests are root.
	cmd := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--hide-scrollbars",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--remote-debugging-pipe", "--log-level=3", "--user-data-dir="+t.TempDir())
	cmd.ExtraFiles = []*os.File{in, out}
	start(t, cmd)
	in.Close()
	out.Close()

	b := &browser{t: t, to: to, from: from, messages: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Log.enable", nil, nil)
	b.call("Runtime.enable", nil, nil)
	b.call("Emulation.setDeviceMetricsOverride", params{"width": 1200, "height": 812, "deviceScaleFactor": 1, "mobile": false}, nil)
	return b
}

func (b *browser) call(method string, p params, result any) {
	b.t.Helper()
	b.lastID++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.lastID, b.session, method, p})
	must(b.t, err)
	_, err = b.to.Write(append(request, 0))
	must(b.t, err)
	must(b.t, b.from.SetReadDeadline(time.Now().Add(proc.Patience)))
	for {
		data, err := b.messages.ReadBytes(0)
		must(b.t, err)
		var message struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		must(b.t, json.Unmarshal(data[:len(data)-1], &message))
		switch {
		case message.Error != nil:
			b.t.Fatalf("%s: %s", method, message.Error)
		case message.Method == "Log.entryAdded" || message.Method == "Runtime.exceptionThrown":
			b.complaint = append(b.complaint, string(message.Params))
		case message.ID == b.lastID:
			if result != nil {
				must(b.t, json.Unmarshal(message.Result, result))
			}
			return
		}
	}
}

// eval returns the value of an expression, or what it throws, as text.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct{ Result struct{ Value string } }
	b.call("Runtime.evaluate", params{"expression": "try { String(" + expression + ") } catch (e) { String(e) }"}, &reply)
	return reply.Result.Value
}

// waitText waits until the elements that match a selector show all the texts.
func (b *browser) waitText(selector string, texts ...string) {
	b.t.Helper()
	proc.Eventually(b.t, selector, func() error {
		shown := b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector))
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("no %q in %q; the browser said %q", text, shown, b.complaint)
			}
		}
		return nil
	})
}
