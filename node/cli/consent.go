package cli

import (
	"bufio"
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// ErrDeclined ends a command whose plan the operator has not agreed to.
var ErrDeclined = errors.New("not confirmed; nothing was changed; pass --yes to go ahead without being asked")

// Consent is how a destructive command asks first.
type Consent struct {
	DryRun bool
	yes    bool
	cmd    *cobra.Command
}

// NewConsent gives cmd the flags --yes and --dry-run.
func NewConsent(cmd *cobra.Command) *Consent {
	c := &Consent{cmd: cmd}
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask; safety checks still apply")
	cmd.Flags().BoolVar(&c.DryRun, "dry-run", false, "show the plan and change nothing")
	return c
}

// Given asks whether to go ahead, unless --yes has said so.
func (c *Consent) Given() bool {
	if c.yes {
		return true
	}
	c.cmd.PrintErr("Go ahead? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.cmd.InOrStdin()).ReadString('\n') // no answer is no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-c.cmd.Context().Done():
		return false
	case line := <-answer:
		return line == "y" || line == "yes"
	}
}
