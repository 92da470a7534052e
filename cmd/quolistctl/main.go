// Command quolistctl inspects and operates a quolist cluster.
package main

import (
	"os"

	"quolist/node/cli"
	"quolist/node/ctl"
)

var version = "devel" // set by the linker

func main() { os.Exit(cli.Execute(ctl.Command(version))) }
