package ctl

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"quolist/engine/resp"
	"quolist/node/cluster"
)

const (
	dialTimeout = 3 * time.Second
	// replyTimeout is for commands whose work does not grow with the data.
	replyTimeout = 10 * time.Second
	maxReply     = 64 << 20
)

// Client sends QUOLIST commands to a node or router, each on its own connection.
type Client struct {
	Addr string
	Login
}

// Status returns the cluster's status.
func (c Client) Status(ctx context.Context) (cluster.Status, error) {
	return ask[cluster.Status](ctx, c, replyTimeout, "STATUS")
}

func ask[T any](ctx context.Context, c Client, timeout time.Duration, args ...string) (result T, err error) {
	data, err := c.within(ctx, timeout, args)
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	return result, err
}

func (c Client) within(ctx context.Context, timeout time.Duration, args []string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%s did not answer within %v", c.Addr, timeout))
	defer cancel()
	data, err := c.do(ctx, args)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return data, err
}

// replyError is an answer, as opposed to a failure to get one.
type replyError string

func (e replyError) Error() string { return string(e) }

func (c Client) do(ctx context.Context, args []string) ([]byte, error) {
	conn, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var request resp.Writer
	request.Array(1 + len(args))
	request.BulkString("QUOLIST")
	for _, arg := range args {
		request.BulkString(arg)
	}
	if _, err := conn.Write(request.Buf); err != nil {
		return nil, err
	}
	r := bufio.NewReader(io.LimitReader(conn, maxReply))
	header, err := r.ReadString('\n')
	if header = strings.TrimSpace(header); err != nil {
		return nil, fmt.Errorf("no reply from %s; is that a client address? (%w)", c.Addr, err)
	}
	if text, refused := strings.CutPrefix(header, "-"); refused && !strings.HasPrefix(text, "ERR unknown command") {
		return nil, refusal(text)
	}
	size, err := strconv.Atoi(strings.TrimPrefix(header, "$"))
	if err != nil || size < 0 || size > maxReply {
		return nil, fmt.Errorf("%s is not the client address of a quolist node or router", c.Addr)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(r, data)
	return data, err
}
