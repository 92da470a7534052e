//go:build !linux

package protocol

import (
	"testing"

	"quolist/test/cluster"
)

func cliOnATerminal(t *testing.T, _ *cluster.Member) { t.Skip("needs Linux's pseudo-terminals") }
