package secure

import (
	"errors"
	"slices"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

// The secrets of every Cluster.
const (
	Password   = "the-first-password"
	PeerSecret = "the-secret-of-the-test-cluster"
)

// Cluster has a password, TLS and a peer secret, so those methods of
// cluster.Cluster that connect as a client do not work on it.
type Cluster struct {
	*cluster.Cluster
	Certificate Certificate
	CtlFlags    []string // let quolistctl in

	t proc.T
}

// Start founds a cluster and returns once every process finds it healthy.
func Start(t proc.T, options cluster.Options) *Cluster {
	t.Helper()
	c := &Cluster{Cluster: cluster.New(t, options), Certificate: NewCertificate(t), t: t}
	password := File(t, Password+"\r\n")
	c.CtlFlags = []string{"--password-file", password, "--tls-ca", c.Certificate.CertFile}
	for _, m := range c.Members() {
		m.Args = slices.Concat(m.Args, c.Certificate.Flags(), []string{"--password-file", password, "--peer-secret-file", File(t, PeerSecret+"\n")})
		m.Start()
	}
	for _, m := range c.Members() {
		c.WaitFor(m)
	}
	return c
}

// WaitFor waits until m finds the cluster healthy.
func (c *Cluster) WaitFor(m *cluster.Member) {
	c.t.Helper()
	proc.Eventually(c.t, m.Name+" to find the cluster healthy", func() error {
		if output, exit := m.Ctl(append([]string{"status"}, c.CtlFlags...)...); exit != 0 {
			return errors.New(output)
		}
		return nil
	})
}

// Connect opens a connection that has not logged in.
func (c *Cluster) Connect(t proc.T, m *cluster.Member) *client.Tester {
	t.Helper()
	return client.ConnectTLS(t, m.Addr, c.Certificate.Client)
}

// Login opens a connection as a user.
func (c *Cluster) Login(t proc.T, m *cluster.Member, user, password string) *client.Tester {
	t.Helper()
	conn := c.Connect(t, m)
	conn.Do("AUTH %s %s", user, password)
	return conn
}
