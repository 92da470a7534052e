//go:build deploy && linux

package deploy

import (
	"debug/buildinfo"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/proc"
)

// TestPackaging builds the last commit, not the working tree, so it also finds
// files that were never added.
func TestPackaging(t *testing.T) {
	clone, out := t.TempDir(), t.TempDir()
	run(t, "git", "clone", "--quiet", root, clone)
	version := run(t, "git", "-C", clone, "describe", "--tags", "--always")
	run(t, "make", "-C", clone, "install", "dist", "PREFIX="+out)
	run(t, "mv", clone+"/dist", out)
	run(t, "rm", "-r", clone)

	t.Run("Install", func(t *testing.T) { testBinaries(t, out+"/bin", version) })

	check := exec.Command("sha256sum", "--check", "SHA256SUMS")
	check.Dir = out + "/dist"
	checked := output(t, check)
	for _, system := range []string{"linux", "darwin"} {
		for _, arch := range []string{"amd64", "arm64"} {
			t.Run(system+"-"+arch, func(t *testing.T) {
				name := strings.Join([]string{"quolist", version, system, arch}, "-")
				if !strings.Contains(checked, name+".tar.gz: OK") {
					t.Fatalf("no checksum for %s in:\n%s", name, checked)
				}
				run(t, "tar", "-C", out, "-xzf", filepath.Join(check.Dir, name+".tar.gz"))
				for _, program := range []string{"quolist", "quolistctl"} {
					info, err := buildinfo.ReadFile(filepath.Join(out, name, program))
					must(t, err)
					for _, want := range []debug.BuildSetting{{Key: "GOOS", Value: system}, {Key: "GOARCH", Value: arch}} {
						if !slices.Contains(info.Settings, want) {
							t.Errorf("%s was not built with %v", program, want)
						}
					}
				}
				if system == runtime.GOOS && arch == runtime.GOARCH {
					testBinaries(t, filepath.Join(out, name), version)
				}
			})
		}
	}
}

// testBinaries runs "quolist dev" with no flags in an empty directory.
func testBinaries(t *testing.T, dir, version string) {
	for _, program := range []string{"quolist", "quolistctl"} {
		if got := run(t, filepath.Join(dir, program), "--version"); !strings.Contains(got, version) {
			t.Errorf("%s --version prints %q, want %s", program, got, version)
		}
	}
	dev := exec.Command(dir+"/quolist", "dev")
	dev.Dir = t.TempDir()
	p := start(t, dev)
	proc.Eventually(t, "a healthy cluster", func() error { return exec.Command(dir+"/quolistctl", "status").Run() })
	client.Connect(t, "127.0.0.1:6379").Send("RPUSH jobs a").Want("1")
	fetch(t, "http://127.0.0.1:8379/", "<title>quolist</title>")
	stop(t, p)
}
