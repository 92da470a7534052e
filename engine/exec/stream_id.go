package exec

import (
	"bytes"
	"math"
	"strconv"

	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/number"
)

const (
	errStreamID      command.Error = "ERR Invalid stream ID specified as stream command argument"
	errIntervalStart command.Error = "ERR invalid start ID for the interval"
	errIntervalEnd   command.Error = "ERR invalid end ID for the interval"
)

// parseID reads "time-sequence", or "time" and takes sequence for the rest.
func parseID(arg []byte, sequence uint64) (collection.ID, error) {
	const longest = 127
	first, second, both := bytes.Cut(arg, []byte("-"))
	time, ok := number.LooseUint(first)
	if both && ok {
		sequence, ok = number.LooseUint(second)
	}
	if !ok || len(arg) > longest {
		return collection.ID{}, errStreamID
	}
	return collection.ID{Time: time, Sequence: sequence}, nil
}

// parseIDBound reads the start or the end of a range as an inclusive ID.
func parseIDBound(arg []byte, isEnd bool) (collection.ID, error) {
	switch string(arg) {
	case "-":
		return collection.ID{}, nil
	case "+":
		return collection.MaxID(), nil
	}
	sequence, inward, noRoom := uint64(0), collection.ID.Next, errIntervalStart
	if isEnd {
		sequence, inward, noRoom = math.MaxUint64, collection.ID.Previous, errIntervalEnd
	}
	arg, exclusive := bytes.CutPrefix(arg, []byte("("))
	id, err := parseID(arg, sequence)
	if err != nil || !exclusive {
		return id, err
	}
	id, ok := inward(id)
	if !ok {
		return id, noRoom
	}
	return id, nil
}

func appendID(dst []byte, id collection.ID) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(dst, id.Time, 10), '-'), id.Sequence, 10)
}

func (c *Context) replyID(id collection.ID) {
	var text [2*maxIntegerText + 1]byte
	c.Out.Bulk(appendID(text[:0], id))
}
