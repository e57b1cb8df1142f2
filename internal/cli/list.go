package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/pflag"

	"github.com/stampede/stampede/internal/strategy"
	"github.com/stampede/stampede/scenario"
	"github.com/stampede/stampede/scenarios"
)

var listCommand = command{
	name:    "list",
	summary: "list the built-in scenarios and strategies",
	define:  func(*pflag.FlagSet) action { return list },
}

func list(_ context.Context, operands []string) error {
	if len(operands) > 0 {
		return errors.New("list takes no name; to see one scenario or strategy, type: stampede show NAME")
	}
	fmt.Println("Scenarios (stampede run NAME)")
	for _, name := range scenarios.Names() {
		s, err := scenario.Load(name)
		if err != nil {
			return err
		}
		printEntry(name, s.Description)
	}
	fmt.Println("\nStrategies (stampede run --strategy NAME)")
	for _, info := range strategy.All() {
		printEntry(info.Name, info.Summary)
	}
	fmt.Println("\nstampede show NAME gives a scenario's file, or a strategy's settings.")
	return nil
}

func printEntry(name, summary string) {
	const nameWidth = 24
	for line := range strings.SplitSeq(text.WrapSoft(summary, helpWidth-2-nameWidth), "\n") {
		fmt.Printf("  %-*s%s\n", nameWidth, name, strings.TrimRight(line, " "))
		name = ""
	}
}
