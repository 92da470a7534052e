//go:build deploy && linux

package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// image is the result of "make image", as a buildah container.
type image struct {
	User                 string
	Env, Entrypoint, Cmd []string

	buildah   []string
	container string
	dir       string
}

func buildImage(t *testing.T) image {
	dir := t.TempDir()
	t.Setenv("BUILDAH_ISOLATION", "chroot")
	buildah := []string{"--storage-driver=vfs", "--root=" + dir + "/root", "--runroot=" + dir + "/run"}
	do := func(args ...string) string { return run(t, "buildah", slices.Concat(buildah, args)...) }
	run(t, "make", "-C", root, "image", "ENGINE=buildah "+strings.Join(buildah, " "))

	var inspected struct{ OCIv1 struct{ Config image } }
	must(t, json.Unmarshal([]byte(do("inspect", "--type=image", "localhost/quolist")), &inspected))
	i := inspected.OCIv1.Config
	i.buildah, i.container = buildah, do("from", "--pull-never", "localhost/quolist")
	i.dir = do("mount", i.container)
	return i
}

// The subtests share one build.
func TestImage(t *testing.T) {
	i := buildImage(t)
	t.Run("Alone", func(t *testing.T) { testAlone(t, i) })
	t.Run("Compose", func(t *testing.T) { testCompose(t, i) })
	t.Run("Kubernetes", func(t *testing.T) { testKubernetes(t, i) })
}

func testAlone(t *testing.T, i image) {
	newNetwork(t) // gives the node an address to advertise
	command := func(flags ...string) *exec.Cmd {
		return exec.Command("buildah", slices.Concat(i.buildah, []string{"run"}, flags, []string{i.container}, i.Entrypoint, i.Cmd)...)
	}
	if out, err := command().CombinedOutput(); err == nil || !strings.Contains(string(out), "password") {
		t.Fatalf("without a password: %v\n%s", err, out)
	}

	start(t, command("--env=QUOLIST_PASSWORD="+password, "--env=QUOLIST_PEER_SECRET="+secret))
	fetch(t, "http://"+gateway+":8379/readyz", "ok   all-shards")
	c := login(t, gateway+":6379")
	c.Send("RPUSH jobs a b").Want("2")
	c.Send("LPOP jobs").Want(`"a"`)

	// buildah keeps the volume beside the container's other state.
	files, _ := filepath.Glob(filepath.Join(i.dir, "../../../vfs-containers/*/userdata/buildah-volumes/*/identity"))
	if len(files) != 1 {
		t.Fatalf("want one node in the volume, found %q", files)
	}
	info, err := os.Stat(files[0])
	must(t, err)
	if info.Sys().(*syscall.Stat_t).Uid == 0 {
		t.Error("the node ran as root")
	}
}
