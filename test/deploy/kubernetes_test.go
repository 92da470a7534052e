//go:build deploy && linux

package deploy

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// object has the fields that these tests obey, of every kind in the manifests.
type object struct {
	Kind     string
	Metadata metadata
	Spec     struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Template    struct {
			Metadata metadata
			Spec     struct{ Containers []podContainer }
		}

		Selector       map[string]any
		ClusterIP      string `yaml:"clusterIP"`
		PublishUnready bool   `yaml:"publishNotReadyAddresses"`
	}
}

type metadata struct {
	Name   string
	Labels map[string]string
}

type podContainer struct {
	Args []string
	Env  []struct {
		Name, Value string
		From        struct {
			Ref struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

// manifests returns the objects by "kind/name".
func manifests(t *testing.T) map[string]object {
	paths, _ := filepath.Glob(root + "/deploy/kubernetes/*.yaml")
	objects := map[string]object{}
	for _, path := range paths {
		for decoder := yaml.NewDecoder(strings.NewReader(read(t, path))); ; {
			var o object
			err := decoder.Decode(&o)
			if errors.Is(err, io.EOF) {
				break
			}
			must(t, err)
			objects[o.Kind+"/"+o.Metadata.Name] = o
		}
	}
	return objects
}

const (
	namespace = "jobs"
	domain    = "." + namespace + ".svc.cluster.local"
	resolver  = "search jobs.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\n"
)

type pod struct {
	*container
	name, zone string
	spec       podContainer
}

func newPod(n *network, i image, objects map[string]object, owner object, ordinal int, zone string) *pod {
	p := &pod{name: fmt.Sprintf("%s-%d", owner.Metadata.Name, ordinal), zone: zone, spec: owner.Spec.Template.Spec.Containers[0]}
	// A pod that is not ready yet is in DNS only through such a Service.
	var names []string
	for _, o := range objects {
		selected := o.Kind == "Service" && o.Spec.ClusterIP == "None" && o.Spec.PublishUnready
		for label, value := range o.Spec.Selector {
			selected = selected && value == any(owner.Spec.Template.Metadata.Labels[label])
		}
		if selected {
			names = append(names, o.Metadata.Name+domain)
		}
		if selected && o.Metadata.Name == owner.Spec.ServiceName {
			names = append(names, p.name+"."+o.Metadata.Name+domain)
		}
	}
	p.container = n.create(i, resolver, names...)

	var kustomization struct {
		Secrets []struct{ Files []string } `yaml:"secretGenerator"`
	}
	must(n.t, yaml.Unmarshal([]byte(read(n.t, root+"/deploy/kubernetes/kustomization.yaml")), &kustomization))
	for _, mount := range p.spec.Mounts {
		for _, file := range kustomization.Secrets[0].Files {
			if mount.Name == "secrets" {
				write(n.t, filepath.Join(p.dir, mount.Path, file), secrets[file]+"\n")
			}
		}
	}
	return p
}

var reference = regexp.MustCompile(`\$\(\w+\)`)

// schedule starts the pod at a new address.
func (p *pod) schedule() {
	p.attach()
	fields := map[string]string{
		"metadata.name": p.name, "metadata.namespace": namespace, "status.podIP": p.addr,
		"metadata.labels['topology.kubernetes.io/zone']": p.zone,
	}
	env := map[string]string{}
	for _, v := range p.spec.Env {
		value, known := fields[v.From.Ref.Path]
		if !known && v.Value == "" {
			p.t.Fatalf("%s is not one of %q", v.From.Ref.Path, slices.Collect(maps.Keys(fields)))
		}
		env[v.Name] = v.Value + value
	}
	var args []string
	for _, arg := range p.spec.Args {
		args = append(args, reference.ReplaceAllStringFunc(arg, func(r string) string { return env[r[2:len(r)-1]] }))
	}
	p.start(env, args)
}

func (p *pod) port(name string) string {
	for _, port := range p.spec.Ports {
		if port.Name == name {
			return fmt.Sprintf("%s:%d", p.addr, port.Number)
		}
	}
	p.t.Fatalf("no port is named %q", name)
	return ""
}

func (p *pod) waitReady() {
	p.t.Helper()
	for _, probe := range []probe{p.spec.Liveness, p.spec.Readiness} {
		fetch(p.t, "http://"+p.port(probe.Get.Port)+probe.Get.Path, "ok")
	}
}

func testKubernetes(t *testing.T, i image) {
	n, objects := newNetwork(t), manifests(t)
	set := objects["StatefulSet/quolist"]
	var nodes []*pod
	for ordinal := range set.Spec.Replicas {
		nodes = append(nodes, newPod(n, i, objects, set, ordinal, []string{"", "zone-b", "zone-c"}[ordinal%3]))
	}
	router := newPod(n, i, objects, objects["Deployment/quolist-router"], 0, "")
	pods := append(slices.Clone(nodes), router)
	waitHealthy := func() {
		t.Helper()
		for _, p := range pods {
			p.waitReady()
			p.waitFor("quolistctl", "status")
		}
	}
	for _, p := range pods {
		p.schedule()
	}
	waitHealthy()
	c := login(t, router.port("redis"))

	// A rolling update, which waits for nothing but readiness.
	for done, p := range nodes {
		stop(t, p.process)
		p.detach()
		c.Send("RPUSH jobs %s", p.name).Want("%d", done+1)
		p.schedule()
		p.waitReady()
	}
	waitHealthy()

	// Every address changes at once, so only DNS can bring the nodes together.
	for _, p := range nodes {
		p.process.Kill()
		p.detach()
	}
	for _, p := range nodes {
		p.schedule()
	}
	waitHealthy()
	c.Send("LRANGE jobs 0 -1").Want(`["quolist-0" "quolist-1" "quolist-2"]`)
}
