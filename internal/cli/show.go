package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stampede/stampede/internal/strategy"
	"github.com/stampede/stampede/internal/suggest"
	"github.com/stampede/stampede/scenarios"
)

var showCommand = command{
	name:     "show",
	operands: "SCENARIO|STRATEGY",
	summary:  "print a built-in scenario, to copy, or a strategy's settings",
	examples: `
  stampede show tatkal > sale.yaml
  stampede show single-flight
`,
	define: func(*pflag.FlagSet) action { return show },
}

func show(_ context.Context, operands []string) error {
	if len(operands) != 1 {
		return errors.New("show takes one name, as in: stampede show hot-key")
	}
	name := strings.ToLower(operands[0])
	if source, ok := scenarios.Source(name); ok {
		_, err := os.Stdout.Write(source)
		return err
	}
	for _, info := range strategy.All() {
		if info.Name == name {
			fmt.Printf("%s: %s\n\nSettings\n", info.Name, info.Summary)
			for _, setting := range info.Settings {
				printEntry(setting.Name, fmt.Sprintf("%s (default: %s)", setting.Summary, setting.Default))
			}
			return nil
		}
	}
	return fmt.Errorf("no built-in scenario or strategy is named %q; %s",
		operands[0], suggest.Hint(name, append(scenarios.Names(), strategy.Names()...)))
}

func isScenario(name string) bool {
	_, builtIn := scenarios.Source(strings.ToLower(name))
	return builtIn || strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")
}
