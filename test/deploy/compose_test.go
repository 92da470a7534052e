//go:build deploy && linux

package deploy

import (
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func testCompose(t *testing.T, i image) {
	var file struct {
		Services map[string]struct {
			Command, Ports []string
			Environment    map[string]string
			Healthcheck    struct{ Test []string }
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, root+"/deploy/compose.yaml")), &file))
	shell := map[string]string{"QUOLIST_PASSWORD": password, "QUOLIST_PEER_SECRET": secret}

	n := newNetwork(t)
	containers := map[string]*container{}
	up := func(name string) {
		service, env := file.Services[name], map[string]string{}
		for key, value := range service.Environment {
			env[key] = os.Expand(value, func(reference string) string {
				variable, _, _ := strings.Cut(reference, ":?")
				return shell[variable]
			})
		}
		containers[name].attach()
		containers[name].start(env, service.Command)
	}
	waitHealthy := func() {
		for name, c := range containers {
			c.waitFor(file.Services[name].Healthcheck.Test[1:]...)
		}
	}
	published := func(name string) string {
		port := file.Services[name].Ports[0]
		return containers[name].addr + port[strings.LastIndex(port, ":"):]
	}

	for name := range file.Services {
		containers[name] = n.create(i, "", name)
		up(name)
	}
	waitHealthy()
	login(t, published("q1")).Send("RPUSH jobs a b").Want("2")

	containers["q1"].process.Kill()
	containers["q1"].detach()
	login(t, published("q2")).Send("LPOP jobs").Want(`"a"`)
	up("q1")
	waitHealthy()
	login(t, published("q1")).Send("LPOP jobs").Want(`"b"`)
}
