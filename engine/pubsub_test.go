package engine_test

import (
	"strings"
	"testing"
)

func TestANameThatSeveralRoutersSubscribeToCountsOnce(t *testing.T) {
	b := newBench(t)
	b.do("ann: _subscribe pattern a* 1; _subscribe pattern b* 2; _subscribe pattern c* 1; _subscribe channel news 1")
	b.do("bob@2: _subscribe pattern a* 1; _subscribe pattern d* 1; _subscribe channel news 1; _subscribe channel jobs 1")
	b.do("cat@3: _subscribe pattern d* 1; _subscribe channel notes 1")
	b.take()
	b.do("ann: PUBSUB NUMPAT; PUBSUB CHANNELS; PUBSUB CHANNELS n*")
	const want = "4; [jobs news notes]; [news notes]"
	if got := b.take()[0].String(); !strings.HasSuffix(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
