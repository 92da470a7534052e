package span

import (
	"strconv"

	"quolist/engine/command"
	"quolist/engine/resp"
)

var renameSpec = command.Named("rename")

func rename(x Cluster, cmd Command, out *resp.Writer) error {
	found, err := types(x, cmd, []int{1, 2})
	switch {
	case err != nil:
		return err
	case !exists(found[0]):
		out.Error("ERR no such key")
		return nil
	case cmd.Spec == renameSpec:
		out.OK()
	case exists(found[1]):
		out.Int(0)
		return nil
	default:
		out.Int(1)
	}
	if err := transfer(x, cmd.DB, cmd.Args[1], cmd.DB, cmd.Args[2]); err != nil {
		return err
	}
	return x.Post(about(x, cmd.DB, "_drop", cmd.Args[1]))
}

func copyKey(x Cluster, cmd Command, out *resp.Writer) error {
	c, err := command.ParseCopy(cmd.Args)
	if err != nil {
		out.Error(err.Error())
		return nil
	}
	if c.DB < 0 {
		c.DB = cmd.DB
	}
	found, err := x.Do(about(x, cmd.DB, "type", c.Source), about(x, c.DB, "type", c.Destination))
	if err != nil {
		return err
	}
	if !exists(found[0]) || exists(found[1]) && !c.Replace {
		out.Int(0)
		return nil
	}
	out.Int(1)
	return transfer(x, cmd.DB, c.Source, c.DB, c.Destination)
}

// transfer copies a value piece by piece into the destination shard's hidden
// database, then installs it in one step. Only a value of one piece travels in
// the plan, so memory per step is bounded whatever the value's size.
func transfer(x Cluster, fromDB int, from []byte, toDB int, to []byte) error {
	hidden := x.Unique()
	var cursor []byte
	for first := true; ; first = false {
		replies, err := x.Do(about(x, fromDB, "_dump", from, cursor))
		if err != nil {
			return err
		}
		piece := replies[0].Elems
		cursor = piece[0].Str
		load := Call{Shard: x.Owner(to), Args: [][]byte{[]byte("_load"), hidden, piece[1].Str}}
		if first && len(cursor) == 0 {
			err = x.Post(load)
		} else {
			err = x.Stage(load)
		}
		if err != nil {
			return err
		}
		if len(cursor) == 0 {
			return x.Post(about(x, toDB, "_install", to, strconv.AppendInt(nil, piece[2].Int, 10), hidden))
		}
	}
}
