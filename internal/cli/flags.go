package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/stampede/stampede/internal/suggest"
)

func newFlagSet(name string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	flags.Usage = func() {}
	return flags
}

// foreignFlags mean different things in wrk, hey, ab and curl, so any meaning
// given to them here would mislead somebody.
var foreignFlags = map[string]string{
	"c": "there is no connection count, since a fixed one would cap the herd; set the load with --rate",
	"t": "use --duration for the length of the run, or --timeout for a request's; there is no thread count",
	"d": "use --duration for the length of the run, or --body for a request's body",
	"n": "there is no request count; use --rate and --duration",
}

// explainFlagError never quotes what followed a flag, which may be a secret.
func explainFlagError(flags *pflag.FlagSet, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return fmt.Errorf("%w; see stampede %s --help", err, flags.Name())
	}
	name := unknown.GetSpecifiedName()
	if shorthands := unknown.GetSpecifiedShortnames(); shorthands != "" {
		if flags.Lookup(shorthands) != nil {
			return fmt.Errorf("unknown flag -%s; did you mean --%s?", shorthands, shorthands)
		}
		if cure, foreign := foreignFlags[name]; foreign && flags.Lookup("rate") != nil {
			return fmt.Errorf("-%s is not a flag here: %s", name, cure)
		}
		return fmt.Errorf("unknown flag -%s; see stampede %s --help", name, flags.Name())
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if nearest, ok := suggest.Nearest(name, names); ok {
		return fmt.Errorf("unknown flag --%s; did you mean --%s?", name, nearest)
	}
	return fmt.Errorf("unknown flag --%s; see stampede %s --help", name, flags.Name())
}

// firstChanged returns the first of the named flags that the user typed.
func firstChanged(flags *pflag.FlagSet, names ...string) (string, bool) {
	for _, name := range names {
		if flags.Changed(name) {
			return name, true
		}
	}
	return "", false
}
