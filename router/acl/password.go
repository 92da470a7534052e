package acl

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"hash/maphash"
	"sync"
	"time"

	"quolist/node/cluster"
)

const (
	saltSize = 16
	// After a wrong guess the verifier rests this many times as long as it
	// worked, so guessing gets at most a fifth of one core.
	restFactor = 4
	// maxRemembered bounds each of the verifier's two memories.
	maxRemembered = 4096
)

// rounds is PBKDF2's cost for new users. Tests lower it.
var rounds = 600_000

// digest is a password's SHA-256. Stretching starts from it, so that a user can
// be created from the hashes of a Redis ACL file.
type digest [sha256.Size]byte

// stretch returns the hash that is stored for the password. It is slow on purpose.
func (d digest) stretch(u *cluster.User) string {
	key, err := pbkdf2.Key(sha256.New, string(d[:]), u.Salt, u.Rounds, sha256.Size)
	if err != nil {
		panic(err) // the length is a constant
	}
	return hex.EncodeToString(key)
}

func matches(u *cluster.User, hash string) bool {
	found := 0
	for _, stored := range u.Hashes {
		found |= subtle.ConstantTimeCompare([]byte(stored), []byte(hash))
	}
	return found == 1
}

// verifier checks passwords at a bounded cost. It stretches one at a time, and
// each only once, so neither a pool of clients nor one that keeps retrying an
// old password has to queue.
type verifier struct {
	key     []byte // makes what is remembered useless outside this process
	working chan struct{}
	// A source holds its lane while it queues, so that one with many
	// connections takes a single place.
	lanes [64]chan struct{}
	seed  maphash.Seed

	mu           sync.Mutex
	right, wrong map[digest]string // apart, so that guesses push out no right one
}

func newVerifier() *verifier {
	v := &verifier{
		key: newSalt(), working: make(chan struct{}, 1), seed: maphash.MakeSeed(),
		right: make(map[digest]string), wrong: make(map[digest]string),
	}
	for i := range v.lanes {
		v.lanes[i] = make(chan struct{}, 1)
	}
	return v
}

// verify reports whether the password with the given sum is one of u's. It fails only if ctx ends.
func (v *verifier) verify(ctx context.Context, source string, u *cluster.User, sum digest) (bool, error) {
	id := digest(sha256.Sum256(append(append(sum[:], v.key...), u.Salt...)))
	if hash := v.recall(id); hash != "" {
		return matches(u, hash), nil
	}
	lane := v.lanes[maphash.String(v.seed, source)%uint64(len(v.lanes))]
	if err := acquire(ctx, lane); err != nil {
		return false, err
	}
	defer func() { <-lane }()
	if hash := v.recall(id); hash != "" {
		return matches(u, hash), nil
	}
	if err := acquire(ctx, v.working); err != nil {
		return false, err
	}
	hash, rest := v.recall(id), time.Duration(0)
	if hash == "" {
		began := time.Now()
		hash = sum.stretch(u)
		if !v.remember(id, hash, u) {
			rest = restFactor * time.Since(began)
		}
	}
	time.AfterFunc(rest, func() { <-v.working })
	return matches(u, hash), nil
}

func acquire(ctx context.Context, lock chan<- struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (v *verifier) recall(id digest) (hash string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if hash = v.right[id]; hash == "" {
		hash = v.wrong[id]
	}
	return hash
}

func (v *verifier) remember(id digest, hash string, u *cluster.User) (right bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	memory := v.wrong
	if right = matches(u, hash); right {
		memory = v.right
	}
	if len(memory) >= maxRemembered {
		clear(memory)
	}
	memory[id] = hash
	return right
}
