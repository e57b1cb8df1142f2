package cli_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testserver"
)

// Each line is typed after "stampede ", and Tab makes its last word into want.
var tabCases = []struct{ typed, want string }{
	{"ru", "run"},
	{"--vers", "--version"},
	{"help insp", "inspect"},
	{"completion z", "zsh"},
	{"run tatk", "tatkal"},
	{"run my-s", "my-sale.yaml"},
	{"run two", "two words.yaml"},
	{`run two\ w`, "two words.yaml"},
	{"run ~/my-s", "HOME/my-sale.yaml"},
	{"run --live tatk", "tatkal"},
	{"run -kz 5s tatk", "tatkal"},
	{"run -H 'A: b c' --set cache.ttl=3s --target http://localhost:1/ tatk", "tatkal"},
	{"run --no-such-flag --seed wrong tatk", "tatkal"},
	{"run hot-key --stra", "--strategy"},
	{"run hot-key --strategy sing", "single-flight"},
	{"run hot-key --strategy 'sing", "single-flight"},
	{"run hot-key --strategy=sing", "--strategy=single-flight"},
	{"run hot-key --strategy naive,sing", "naive,single-flight"},
	{"run --replay acc", "access.log"},
	{"run --replay=acc", "--replay=access.log"},
	{"run --out sav", "saved/"},
	{"run --out=sav", "--out=saved/"},
	{"report saved/res", "saved/result.json"},
	{"report saved saved/res", "saved/result.json"},
	{"report saved --format mark", "markdown"},
	{"inspect acc", "access.log"},
	{"show xf", "xfetch"},
	// Nothing fits these, so they stay as typed.
	{"run hot-key tatk", "tatk"},
	{"run --rate acc", "acc"},
	{"run -- --stra", "--stra"},
	{"init curl --forc", "--forc"},
	{"list acc", "acc"},
	{"unknown acc", "acc"},
}

// atTerminal runs the shell in $1 on a terminal, and types standard input at it.
const atTerminal = `
zmodload zsh/zpty
zpty shell $1
while IFS= read -r line; do
	zpty -r shell output '*READY>*'
	print -rn -- $output
	zpty -w shell $line
done
zpty -r shell`

// pressTab returns each case's last word, as a command would get it after Tab.
func pressTab(t *testing.T, home, shell, setup string) []string {
	t.Helper()
	keys := `record() { printf '%s|' "$@"; echo; } >>words; ` + setup + "\n"
	for _, c := range tabCases {
		// The @ keeps zsh from taking back a folder's slash. Ctrl-A goes to the line's start.
		keys += "stampede " + c.typed + "\t@\x01record \n"
	}
	cmd := inShell(t, home, "zsh", "-f", "-c", atTerminal, "zsh", "env PS1='READY>' "+shell)
	cmd.Stdin = strings.NewReader(keys + "exit\n")
	screen, runErr := cmd.CombinedOutput()
	words, err := os.ReadFile(filepath.Join(home, "words"))
	got := strings.Split(strings.TrimSuffix(string(words), "\n"), "\n")
	if err != nil || len(got) != len(tabCases) {
		t.Fatalf("%d of %d lines ran (%v); the terminal showed:\n%s", len(got), len(tabCases), runErr, screen)
	}
	for i, line := range got {
		line = strings.TrimRight(line, "|@")
		got[i] = line[strings.LastIndex(line, "|")+1:]
	}
	return got
}

// askFish returns what fish would put in place of each case's last word.
func askFish(t *testing.T, home string) (got []string) {
	t.Helper()
	args := []string{"--no-config", "-c", `stampede completion fish | source
		for line in $argv; echo (complete -C "stampede $line" | string split -f1 \t); end`, "--"}
	for _, c := range tabCases {
		args = append(args, c.typed)
	}
	output, err := inShell(t, home, "fish", args...).CombinedOutput()
	got = strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if err != nil || len(got) != len(tabCases) {
		t.Fatalf("fish: %v\n%s", err, output)
	}
	for i, c := range tabCases {
		if got[i] == "" {
			got[i] = c.typed[strings.LastIndex(c.typed, " ")+1:]
		}
		got[i] = strings.Replace(got[i], "~", home, 1)
	}
	return got
}

func inShell(t *testing.T, home, shell string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testserver.Require(t, shell, shell), args...)
	cmd.Dir, cmd.WaitDelay = home, time.Second
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TERM=dumb", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func TestCompletionInRealShells(t *testing.T) {
	for name, complete := range map[string]func(t *testing.T, home string) []string{
		"bash": func(t *testing.T, home string) []string {
			return pressTab(t, home, "bash --norc", `eval "$(stampede completion bash)"`)
		},
		"zsh": func(t *testing.T, home string) []string {
			return pressTab(t, home, "zsh -f", `bindkey -e; eval "$(stampede completion zsh)"`)
		},
		"zsh from fpath": func(t *testing.T, home string) []string {
			return pressTab(t, home, "zsh -f", `bindkey -e; stampede completion zsh >_stampede; fpath+=$PWD; autoload compinit; compinit -u`)
		},
		"fish": askFish,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			if err := os.Mkdir(filepath.Join(home, "saved"), 0o777); err != nil {
				t.Fatal(err)
			}
			for _, file := range []string{"my-sale.yaml", "two words.yaml", "access.log", "savings.txt", "saved/result.json"} {
				if err := os.WriteFile(filepath.Join(home, file), nil, 0o666); err != nil {
					t.Fatal(err)
				}
			}
			for i, got := range complete(t, home) {
				if want := strings.Replace(tabCases[i].want, "HOME", home, 1); got != want {
					t.Errorf("stampede %s<Tab> gave %q, want %q", tabCases[i].typed, got, want)
				}
			}
		})
	}
}

func TestCompletionOffersAllThatHelpLists(t *testing.T) {
	found := func(pattern string, args ...string) (words []string) {
		output, err := exec.Command("stampede", args...).Output()
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(output, -1) {
			words = append(words, string(match[1]))
		}
		if err != nil {
			t.Fatalf("stampede %v: %v", args, err)
		}
		return slices.Sorted(slices.Values(words))
	}
	const offered = `(?m)^(\S+)\t`
	commands := found(`(?m)^  ([a-z]+)  +\w`, "--help")
	if got := found(offered, "__complete", "1", "help"); !slices.Equal(got, commands) || !slices.Contains(got, "run") {
		t.Errorf("the commands offered are %v, and the help has %v", got, commands)
	}
	for _, command := range commands {
		listed := append(found(`(?m)^  (?:-\w,|   ) (--[\w-]+)(?: \S.*)?   `, command, "--help"), "--help")
		slices.Sort(listed)
		if got := found(offered, "__complete", "1", command, "--"); !slices.Equal(got, listed) {
			t.Errorf("%s: the flags offered are %v, and the help has %v", command, got, listed)
		}
	}
}
