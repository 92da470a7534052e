// Command quolist runs a node, a router or a local development cluster.
package main

import (
	"os"

	"quolist/node"
	"quolist/node/cli"
)

var version = "devel" // set by the linker

func main() { os.Exit(cli.Execute(node.Command(version))) }
