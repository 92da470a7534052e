package engine

import (
	"bytes"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/resp"
	"quolist/engine/script"
)

// The script cache is the control group's keyspace, which clients cannot reach,
// so it is snapshotted and overlaid like any other data.
const (
	loadedScripts = iota // by SHA: from SCRIPT LOAD, kept until SCRIPT FLUSH
	cachedScripts        // by SHA: from EVAL, the newest cachedLimit
	cacheOrder           // one list of the SHAs in cachedScripts, oldest first

	cachedLimit = 500
)

var orderKey = []byte("order")

// call runs a command on one of the cache's databases.
func (r *runner) call(db int, name string, args ...[]byte) resp.Value {
	c := exec.Context{Keys: r.ctx.Keys, DB: db, Now: r.ctx.Now}
	exec.Run(&c, command.Named(name), append([][]byte{[]byte(name)}, args...))
	v, _, _ := resp.Parse(c.Out.Buf)
	return v
}

func (r *runner) source(sha []byte) (source []byte, ok bool) {
	for _, db := range []int{loadedScripts, cachedScripts} {
		if v := r.call(db, "get", bytes.ToLower(sha)); v.Kind == '$' {
			return v.Str, true
		}
	}
	return nil, false
}

// scriptSource is _script sha.
func (r *runner) scriptSource(args [][]byte) {
	if source, ok := r.source(args[1]); ok {
		r.ctx.Out.Bulk(source)
	} else {
		r.ctx.Out.Null()
	}
}

// cacheScript is _cache sha source.
func (r *runner) cacheScript(args [][]byte) {
	if r.call(cachedScripts, "setnx", args[1], args[2]).Int == 1 && r.call(cacheOrder, "rpush", orderKey, args[1]).Int > cachedLimit {
		r.call(cachedScripts, "del", r.call(cacheOrder, "lpop", orderKey).Str)
	}
	r.ctx.Out.OK()
}

func (r *runner) loadScript(args [][]byte) {
	sha := []byte(script.SHA(args[2]))
	if _, known := r.source(sha); !known {
		if err := script.Check(args[2]); err != nil {
			r.ctx.Out.Error(err.Error())
			return
		}
	}
	r.call(loadedScripts, "set", sha, args[2])
	r.ctx.Out.Bulk(sha)
}

func (r *runner) scriptsExist(args [][]byte) {
	r.ctx.Out.Array(len(args[2:]))
	for _, sha := range args[2:] {
		_, ok := r.source(sha)
		r.boolean(ok)
	}
}

func (r *runner) flushScripts(args [][]byte) {
	if len(args) > 3 || len(args) == 3 && !bytes.EqualFold(args[2], []byte("sync")) && !bytes.EqualFold(args[2], []byte("async")) {
		r.ctx.Out.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
		return
	}
	for _, db := range []int{loadedScripts, cachedScripts, cacheOrder} {
		r.ctx.Keys.Flush(db)
	}
	r.ctx.Out.OK()
}
