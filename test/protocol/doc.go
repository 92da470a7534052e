// Package protocol checks the client-facing side of a real quolist process:
// pipelines that mix the router's own commands with the shards', sockets that
// close or stall, and Redis's own tools.
package protocol
