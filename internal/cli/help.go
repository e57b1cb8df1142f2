package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

const helpWidth = 80

func printUsage(w io.Writer) {
	fmt.Fprint(w, `stampede is a load tester that finds cache stampedes. It sends bursty traffic to
a URL or to built-in cache strategies, and counts what reaches the origin.

Usage: stampede COMMAND [flags]

Commands:
`)
	for _, c := range commands {
		fmt.Fprintf(w, "  %-12s%s\n", c.name, c.summary)
	}
	fmt.Fprint(w, `
Examples:
  stampede run hot-key      a stampede and its fixes, side by side
  stampede run hot-key --target http://localhost:8080/ --origin :9000
                            a real cache, with a stand-in origin behind it

Type "stampede COMMAND --help" for its flags, or "stampede --version".
`)
}

func (c command) printHelp(flags *pflag.FlagSet) {
	usage := strings.TrimSpace("stampede " + c.name + " " + c.operands)
	if flags.HasAvailableFlags() {
		usage += " [flags]"
	}
	fmt.Printf("%s%s.\n\nUsage: %s\n", strings.ToUpper(c.summary[:1]), c.summary[1:], usage)
	if c.examples != "" {
		fmt.Printf("\nExamples:%s", c.examples)
	}
	for _, group := range flagGroups(flags) {
		// pflag spells out the values of a switch, which nobody types.
		const values = "[=true|false]"
		usages := strings.ReplaceAll(group.FlagUsagesWrapped(helpWidth), values, strings.Repeat(" ", len(values)))
		fmt.Printf("\n%s:\n%s", group.Name(), usages)
	}
	fmt.Print(c.footer)
}

const groupNote = "group"

// group puts the flags that declare adds under one heading of the help.
func group(flags *pflag.FlagSet, heading string, declare func(*pflag.FlagSet)) {
	own := newFlagSet(heading)
	declare(own)
	own.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{groupNote: {heading}} })
	flags.AddFlagSet(own)
}

func flagGroups(flags *pflag.FlagSet) []*pflag.FlagSet {
	var groups []*pflag.FlagSet
	byHeading := map[string]*pflag.FlagSet{}
	flags.VisitAll(func(f *pflag.Flag) {
		heading := "Flags"
		if note := f.Annotations[groupNote]; note != nil {
			heading = note[0]
		}
		if byHeading[heading] == nil {
			byHeading[heading] = newFlagSet(heading)
			groups = append(groups, byHeading[heading])
		}
		byHeading[heading].AddFlag(f)
	})
	return groups
}
