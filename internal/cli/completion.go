package cli

import (
	"context"
	"embed"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stampede/stampede/internal/suggest"
)

// The scripts know no command or flag. At each Tab they ask the program, so
// one that was saved before an upgrade stays right.
//
//go:embed completion.bash completion.zsh completion.fish completion.powershell
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish", "powershell"}

var completionCommand = command{
	name:     "completion",
	operands: "SHELL",
	summary:  "print the tab completion for bash, zsh, fish or powershell",
	examples: `
  # In ~/.bashrc
  eval "$(stampede completion bash)"

  # In ~/.zshrc
  eval "$(stampede completion zsh)"

  # In ~/.config/fish/config.fish
  stampede completion fish | source

  # In PowerShell's $PROFILE
  stampede completion powershell | Out-String | Invoke-Expression
`,
	define: func(*pflag.FlagSet) action { return printCompletionScript },
}

func printCompletionScript(_ context.Context, operands []string) error {
	if len(operands) != 1 {
		return fmt.Errorf("completion takes one of %s, as in: stampede completion bash", strings.Join(shells, ", "))
	}
	shell, known := spelling(operands[0], shells)
	if !known {
		return fmt.Errorf("there is no completion for the shell %q; %s", shell, suggest.Hint(shell, shells))
	}
	script, err := completionScripts.ReadFile("completion." + shell)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(script)
	return err
}
