package bulk

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestAppendEqualsTheBuiltIn(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var got, want []byte
	for _, size := range []int{0, 10, piece - 10, 1, 3*piece + 7, 5, piece} {
		src := make([]byte, size)
		_, _ = random.Read(src)
		if got, want = Append(got, src), append(want, src...); !bytes.Equal(got, want) {
			t.Fatalf("differs after appending %d bytes", size)
		}
	}
}
