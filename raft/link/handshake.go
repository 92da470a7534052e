package link

import (
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// Every connection starts the same way:
//
//  1. Each side sends a preamble: magic, protocol version, whether it has a secret.
//  2. With a secret, TLS starts.
//  3. The dialer sends a hello that says what the connection is for.
//  4. The acceptor answers with its own hello, which may be a refusal.
const (
	magic           = "QLNK"
	protocolVersion = 1
	preambleSize    = len(magic) + 2

	handshakeTimeout = 3 * time.Second
)

// ErrRefused wraps each refusal that retrying will not cure: another cluster,
// protocol version or secret.
var ErrRefused = errors.New("incompatible peer")

type purpose string

const (
	forLink   purpose = "link"
	forStream purpose = "stream"
	forRelay  purpose = "relay" // the acceptor splices the connection to Target
)

// hello is JSON behind a two-byte length, so that fields can be added.
type hello struct {
	ID      ID     `json:"id"`
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
	Epoch   uint64 `json:"epoch"`
	Serial  uint64 `json:"serial"` // orders the hellos of one epoch

	Purpose purpose `json:"purpose,omitempty"`
	Kind    Kind    `json:"kind,omitempty"`
	Target  ID      `json:"target,omitempty"`
	Relayed bool    `json:"relayed,omitempty"`

	Refusal string `json:"refusal,omitempty"`
}

// introduce fills in who this process is. The caller holds m.mu.
func (m *Mesh) introduce(h hello) hello {
	m.serial++
	h.ID, h.Name, h.Cluster, h.Epoch, h.Serial = m.self, m.name, m.cluster, m.epoch, m.serial
	return h
}

func foreign(ours, theirs string) bool { return ours != "" && theirs != "" && ours != theirs }

func checkCluster(ours, theirs hello) error {
	if foreign(ours.Cluster, theirs.Cluster) {
		return fmt.Errorf("%w: %q belongs to another cluster (%s) than %q (%s); check --join and --data-dir",
			ErrRefused, theirs.Name, theirs.Cluster, ours.Name, ours.Cluster)
	}
	return nil
}

func (m *Mesh) exchangePreambles(s *socket) error {
	ours := append([]byte(magic), protocolVersion, 0)
	if m.tls != nil {
		ours[preambleSize-1] = 1
	}
	if _, err := s.Write(ours); err != nil {
		return err
	}
	var theirs [preambleSize]byte
	if _, err := io.ReadFull(s, theirs[:]); err != nil {
		return err
	}
	switch version := theirs[len(magic)]; {
	case string(theirs[:len(magic)]) != magic:
		return fmt.Errorf("%w: the other end does not speak quolist's peer protocol", ErrRefused)
	case version != protocolVersion:
		return fmt.Errorf("%w: it speaks peer protocol version %d, and this process version %d",
			ErrRefused, version, protocolVersion)
	case theirs[preambleSize-1] != ours[preambleSize-1]:
		return fmt.Errorf("%w: only one of the two processes has a cluster secret", ErrRefused)
	}
	return nil
}

// secure starts TLS if there is a secret, and the rest of the handshake's clock.
func (m *Mesh) secure(s *socket, dialer bool) error {
	if err := s.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil || m.tls == nil {
		return err
	}
	start := tls.Server
	if dialer {
		start = tls.Client
	}
	conn := start(s.Conn, m.tls)
	s.Conn = conn
	err := conn.HandshakeContext(m.ctx)
	if errors.Is(err, errWrongSecret) {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}

func writeHello(w io.Writer, h hello) error {
	body, err := json.Marshal(h)
	if err != nil {
		return err
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(body))), body...))
	return err
}

func readHello(r io.Reader) (h hello, err error) {
	var size [2]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return h, err
	}
	body := make([]byte, binary.BigEndian.Uint16(size[:]))
	if _, err := io.ReadFull(r, body); err != nil {
		return h, err
	}
	err = json.Unmarshal(body, &h)
	return h, err
}

// greet sends the dialer's hello and returns the acceptor's.
func greet(s *socket, ours hello) (hello, error) {
	if err := writeHello(s, ours); err != nil {
		return hello{}, err
	}
	theirs, err := readHello(s)
	if err != nil {
		return theirs, err
	}
	if err := checkCluster(ours, theirs); err != nil {
		return theirs, err
	}
	if theirs.Refusal != "" {
		return theirs, fmt.Errorf("%q declined: %s", theirs.Name, theirs.Refusal)
	}
	return theirs, s.SetDeadline(time.Time{})
}
