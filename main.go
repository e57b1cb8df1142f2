// Stampede is a load tester that finds cache stampedes.
package main

import (
	"os"

	"github.com/stampede/stampede/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
