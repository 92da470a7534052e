// Package config defines the settings of the quolist processes. Each has one
// name, as a flag, a QUOLIST_* variable and a key in a TOML file, and they win
// in that order.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/spf13/pflag"

	"quolist/node/control"
	"quolist/node/memory"
)

// Default ports.
const (
	ClientPort = "6379"
	PeerPort   = "7379"
	HTTPPort   = "8379"
)

// Config is the settings of a node or, if DataDir is empty, a router.
type Config struct {
	Listen, Advertise         string
	PeerListen, PeerAdvertise string
	HTTPListen                string
	Join                      []string
	Security
	LogLevel      slog.Level
	SlowThreshold time.Duration
	Pprof         bool

	Name, Zone      string
	DataDir         string
	BootstrapExpect int
	Shards          int
	Replicas        int
	MaxMemory       int64 // 0 is no limit
}

func (c *Config) commonFlags(f *pflag.FlagSet) {
	f.SortFlags = false
	c.Listen = "127.0.0.1:" + ClientPort
	f.Var(address{&c.Listen, ClientPort}, "listen", "address for Redis clients")
	c.passwordFlag(f)
	f.TextVar(&c.LogLevel, "log-level", slog.LevelInfo, "`level` of logging: debug, info, warn or error")
}

// RouterFlags defines the flags of "quolist router".
func (c *Config) RouterFlags(f *pflag.FlagSet) {
	c.commonFlags(f)
	c.PeerListen, c.HTTPListen = "127.0.0.1:"+PeerPort, "127.0.0.1:"+HTTPPort
	f.Var(address{&c.Advertise, ClientPort}, "advertise", "client address given to others (default: from --listen)")
	f.Var(address{&c.PeerListen, PeerPort}, "peer-listen", "address for nodes and routers, TCP and UDP")
	f.Var(address{&c.PeerAdvertise, PeerPort}, "peer-advertise", "peer address given to others (default: from --peer-listen)")
	f.Var(address{&c.HTTPListen, HTTPPort}, "http-listen", "address for health checks, metrics and the status page")
	f.BoolVar(&c.Pprof, "pprof", false, "serve Go profiles under /debug/pprof/")
	f.Var(addresses{&c.Join}, "join", "peer addresses or DNS names of the cluster's nodes, separated by commas")
	c.serverFlags(f)
	f.DurationVar(&c.SlowThreshold, "slowlog-threshold", 100*time.Millisecond, "commands that take this long go into SLOWLOG; 0 turns it off")
	f.String(fileFlag, "", "TOML `file` whose keys are these flags' names")
}

func (c *Config) storageFlags(f *pflag.FlagSet, dataDir string) {
	c.Shards, c.MaxMemory = 4, memory.DefaultLimit()
	f.StringVar(&c.DataDir, "data-dir", dataDir, "`directory` for the data")
	f.Var(count{&c.Shards, 1, control.MaxShards}, "shards", "shards in a new cluster")
	f.Var(size{&c.MaxMemory}, "max-memory", "most data to hold, such as 512mb or 4GiB; 0 is no limit")
	f.Lookup("max-memory").DefValue = "half of the cgroup's or machine's memory"
}

// NodeFlags defines the flags of "quolist node".
func (c *Config) NodeFlags(f *pflag.FlagSet) {
	c.BootstrapExpect, c.Replicas = 3, 3
	f.StringVar(&c.Name, "name", "", "this node's unique `name` (default: as last time, or the host name)")
	c.storageFlags(f, "quolist-data")
	f.Var(count{&c.Replicas, 1, control.MaxReplicas}, "replicas", "copies of each shard in a new cluster")
	f.Var(count{&c.BootstrapExpect, 0, 1000}, "bootstrap-expect", "nodes that must meet to found a cluster; 0 only ever joins one")
	f.Lookup("bootstrap-expect").DefValue = "3 with --join, otherwise 1"
	f.StringVar(&c.Zone, "zone", "", "failure `domain`; a shard's replicas go to different ones")
	c.RouterFlags(f)
}

// DevFlags defines the flags of "quolist dev".
func (c *Config) DevFlags(f *pflag.FlagSet) {
	c.commonFlags(f)
	c.storageFlags(f, "quolist-dev")
	f.Lookup("max-memory").DefValue = "a sixth of the cgroup's or machine's memory, for each node"
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Load fills in the flags that the command line did not set, and checks the whole.
func (c *Config) Load(f *pflag.FlagSet) error {
	if err := Fill(f); err != nil {
		return err
	}
	if len(c.Join) == 0 && !f.Changed("bootstrap-expect") {
		c.BootstrapExpect = 1
	}
	for flag, name := range map[string]string{"name": c.Name, "zone": c.Zone} {
		if name != "" && !validName.MatchString(name) {
			return fmt.Errorf("--%s %q must be at most 63 letters, digits, dots, dashes and underscores, starting with a letter or digit", flag, name)
		}
	}
	for flag, addr := range map[string]string{"advertise": c.Advertise, "peer-advertise": c.PeerAdvertise} {
		if addr != "" && !dialable(addr) {
			return fmt.Errorf("--%s %s must name a host and port that others can dial", flag, addr)
		}
	}
	switch holdsData := f.Lookup("data-dir") != nil; {
	case holdsData && c.DataDir == "":
		return errors.New("--data-dir must not be empty")
	case !holdsData && len(c.Join) == 0:
		return errors.New("a router needs --join with the peer address of at least one node")
	case !holdsData:
		c.BootstrapExpect = 0
	}
	return c.loadSecurity()
}
