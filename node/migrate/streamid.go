package migrate

import (
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

// takeInfo notes a stream's groups from its XINFO, and returns the highest ID that
// it has given out.
func (k *key) takeInfo(info *redis.Cmd) (lastID string) {
	fields, _ := info.Val().([]any)
	for pair := range slices.Chunk(fields, 2) {
		switch pair[0] {
		case "last-generated-id":
			lastID, _ = pair[len(pair)-1].(string)
		case "groups":
			k.groups, _ = pair[len(pair)-1].(int64)
		}
	}
	return lastID
}

// newestID takes at least one entry.
func newestID(entries []any) string {
	entry, _ := entries[len(entries)-1].([]any)
	id, _ := entry[0].(string)
	return id
}

// raiseLastID returns the commands that keep a stream from reusing the IDs of its
// deleted entries, and that make it exist if it has no others.
func raiseLastID(key, last string, entries []any) [][]any {
	if len(entries) > 0 && slices.Compare(parseID(newestID(entries)), parseID(last)) >= 0 {
		return nil
	}
	if last == "0-0" {
		last = "0-1" // the lowest that can be added
	}
	return [][]any{{"XADD", key, last, "", ""}, {"XDEL", key, last}}
}

func parseID(text string) []uint64 {
	id := make([]uint64, 2)
	_, _ = fmt.Sscanf(text, "%d-%d", &id[0], &id[1]) // the cluster refuses a malformed one
	return id
}
