package span

import (
	"slices"

	"quolist/engine/command"
	"quolist/engine/resp"
)

// merge runs a command on each shard with that shard's keys, and combines the
// replies. These commands fail only on their syntax, so on all shards or none.
func merge(x Cluster, cmd Command, keys []int, out *resp.Writer) error {
	var calls []Call
	parts := Parts(x.Owner, cmd.Args, keys)
	for _, part := range parts {
		calls = append(calls, cmd.narrowed(part))
	}
	if cmd.Spec.Is(command.AllShards) {
		for _, shard := range x.Shards() {
			calls = append(calls, cmd.On(shard))
		}
	}
	replies, err := x.Do(calls...)
	if err == nil && cmd.Spec.Span == command.SpanEach {
		// A shard that has never had slots may lack what was set before it began.
		out.Raw(replies[slices.Index(x.Shards(), x.SlotOwner(0))].Raw)
		return nil
	}
	if err != nil || relayError(replies, out) {
		return err
	}

	var sum int64
	var elems []*resp.Value
	for _, v := range replies {
		sum += v.Int
		for i := range v.Elems {
			elems = append(elems, &v.Elems[i])
		}
	}
	switch cmd.Spec.Span {
	case command.SpanSum:
		out.Int(sum)
		return nil
	case command.SpanOK:
		out.OK()
		return nil
	case command.SpanGather:
		for i, part := range parts {
			for j, k := range part.Keys {
				at, _ := slices.BinarySearch(keys, k)
				elems[at] = &replies[i].Elems[j]
			}
		}
	default:
	}
	out.Array(len(elems))
	size := 0
	for _, v := range elems {
		size += len(v.Raw)
	}
	out.Grow(size)
	for _, v := range elems {
		out.Raw(v.Raw)
	}
	return nil
}

func (c Command) narrowed(part Part) Call {
	return Call{part.Shard, c.DB, c.RESP3, c.Spec.Narrow(c.Args, part.Keys)}
}

// types returns what TYPE says of each of the given arguments.
func types(x Cluster, cmd Command, keys []int) ([]resp.Value, error) {
	calls := make([]Call, len(keys))
	for i, k := range keys {
		calls[i] = about(x, cmd.DB, "type", cmd.Args[k])
	}
	return x.Do(calls...)
}

func exists(keyType resp.Value) bool { return string(keyType.Str) != "none" }

func setIfNoneExists(x Cluster, cmd Command, keys []int, out *resp.Writer) error {
	found, err := types(x, cmd, keys)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(found, exists) {
		out.Int(0)
		return nil
	}
	for _, part := range Parts(x.Owner, cmd.Args, keys) {
		if err := x.Post(cmd.narrowed(part)); err != nil {
			return err
		}
	}
	out.Int(1)
	return nil
}

// readStreams is XREAD, whose reply names the streams in the order asked.
func readStreams(x Cluster, cmd Command, keys []int, out *resp.Writer) error {
	calls := make([]Call, len(keys))
	for i, k := range keys {
		calls[i] = cmd.narrowed(Part{x.Owner(cmd.Args[k]), []int{k}})
	}
	replies, err := x.Do(calls...)
	if err != nil || relayError(replies, out) {
		return err
	}
	replies = slices.DeleteFunc(replies, func(v resp.Value) bool { return len(v.Elems) == 0 })
	switch {
	case len(replies) == 0:
		out.NullArray()
	case cmd.RESP3:
		out.Map(len(replies))
	default:
		out.Array(len(replies))
	}
	for _, v := range replies {
		for _, elem := range v.Elems {
			out.Raw(elem.Raw)
		}
	}
	return nil
}

// ChoosePop narrows a pop to its first key that exists, or to its first key if
// none does. Running the call gives the whole command's reply. ready says that a
// key exists and no waiter is owed its elements, so a blocking pop need not wait.
func ChoosePop(x Cluster, cmd Command) (call Call, ready bool, err error) {
	keys := cmd.Spec.KeyIndexes(nil, cmd.Args)
	var calls []Call
	for _, k := range keys {
		calls = append(calls, about(x, cmd.DB, "type", cmd.Args[k]), about(x, cmd.DB, "_queue", cmd.Args[k], []byte("1")))
	}
	replies, err := x.Do(calls...)
	if err != nil {
		return Call{}, false, err
	}
	chosen := keys[0]
	for i, k := range keys {
		if exists(replies[2*i]) {
			chosen, ready = k, len(replies[2*i+1].Elems) == 0
			break
		}
	}
	return cmd.narrowed(Part{x.Owner(cmd.Args[chosen]), []int{chosen}}), ready, nil
}
