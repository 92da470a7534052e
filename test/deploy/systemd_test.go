//go:build deploy && linux

package deploy

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"quolist/test/cluster"
)

func TestSystemdUnit(t *testing.T) {
	dir := t.TempDir()
	unit := strings.NewReplacer(
		"/usr/local/bin/quolist", cluster.Command(t, "quolist").Path, "/etc/quolist", dir,
	).Replace(read(t, root+"/deploy/quolist.service"))
	path := filepath.Join(dir, "quolist.service")
	write(t, path, unit)
	// An unknown setting is only a warning, which names the file.
	if out, err := exec.Command("systemd-analyze", "verify", path).CombinedOutput(); err != nil || strings.Contains(string(out), "quolist.service") {
		t.Fatalf("systemd-analyze verify: %v\n%s", err, out)
	}

	write(t, dir+"/quolist.toml", "name = \"q1\"\n")
	for _, credential := range regexp.MustCompile(`(?m)^LoadCredential=(.*):(.*)$`).FindAllStringSubmatch(unit, -1) {
		write(t, dir+"/credentials/"+credential[1], secrets[filepath.Base(credential[2])]+"\n")
	}
	line := regexp.MustCompile(`(?m)^ExecStart=(.*)$`).FindStringSubmatch(unit)[1]
	args := strings.Fields(strings.NewReplacer("%S", dir, "%d", dir+"/credentials").Replace(line))
	p := start(t, exec.Command(args[0], args[1:]...))
	fetch(t, "http://127.0.0.1:8379/readyz", "ok   all-shards")
	login(t, "127.0.0.1:6379").Send("RPUSH jobs a").Want("1")
	stop(t, p)
}
