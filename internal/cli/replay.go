package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stampede/stampede/scenario"
)

const speedFlag = "speed"

// replayFlags take the traffic from logs.
type replayFlags struct {
	flags *pflag.FlagSet
	files []string
	log   logFlags
}

func (f *replayFlags) define(flags *pflag.FlagSet) {
	f.flags = flags
	group(flags, "Replay", func(g *pflag.FlagSet) {
		g.StringArrayVar(&f.files, "replay", nil, "take the traffic from the log `FILE`, or from standard input for -; repeat it, or give a pattern")
		g.String(speedFlag, "", "play the log `X` times as fast")
		f.log.define(g)
	})
}

// takeLogs moves to --replay the operands that a shell made of its pattern, and
// returns the others.
func (f *replayFlags) takeLogs(operands []string) (rest []string) {
	for _, operand := range operands {
		if len(f.files) > 0 && exists(operand) && !isScenarioFile(operand) {
			_ = f.flags.Set("replay", operand) // a list takes any text
		} else {
			rest = append(rest, operand)
		}
	}
	return rest
}

// isScenarioFile reads only what its name leaves open: a log may be JSON too.
func isScenarioFile(path string) bool {
	if isScenario(strings.ToLower(path)) {
		return true
	}
	if !strings.EqualFold(filepath.Ext(path), ".json") {
		return false
	}
	_, err := scenario.Load(path)
	return err == nil
}

// replace puts the logs in place of the scenario's traffic.
func (f *replayFlags) replace(s *scenario.Scenario) error {
	if len(f.files) == 0 {
		return nil
	}
	if slices.Contains(f.files, "") {
		return errors.New("--replay is empty; name a log, or - for standard input")
	}
	if s.Name == scenario.Default().Name {
		s.Name = "replay"
	}
	return s.ReplayInstead(f.files)
}

// apply sets the fields of every replay stream.
func (f *replayFlags) apply(s *scenario.Scenario) error {
	if f.flags == nil { // the command has no such flags
		return nil
	}
	for _, each := range append(slices.Clip(logFields), logField{speedFlag, speedFlag}) {
		flag := f.flags.Lookup(each.flag)
		if !flag.Changed {
			continue
		}
		value := flag.Value.String()
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			value = strings.Join(list.GetSlice(), ",")
		}
		paths := replayPaths(s, each.field)
		switch {
		case len(paths) == 0:
			return fmt.Errorf("--%s applies to a log; add --replay FILE", each.flag)
		case strings.TrimSpace(value) == "":
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", each.flag)
		}
		for _, path := range paths {
			if err := s.Set(path, spellSpeed(path, value)); err != nil {
				return fmt.Errorf("--%s: %s", each.flag, strings.TrimPrefix(err.Error(), path+": "))
			}
		}
	}
	return nil
}

// spellSpeed takes 2x for 2.
func spellSpeed(path, value string) string {
	if strings.HasSuffix(path, "."+speedFlag) {
		return strings.TrimRight(value, "xX× ")
	}
	return value
}

// replayPaths gives the path of a field in each replay stream.
func replayPaths(s *scenario.Scenario, field string) (paths []string) {
	for i, stream := range s.Traffic {
		if stream.Replays() {
			paths = append(paths, fmt.Sprintf("traffic.%d.%s", i, field))
		}
	}
	return paths
}

// refuseUnused names a typed flag whose place the log takes.
func (f *replayFlags) refuseUnused(s *scenario.Scenario) error {
	if !s.SendsOnlyLoggedURIs() {
		return nil
	}
	if f.flags.Changed("method") {
		return errors.New("-X has no effect, since each request has its logged method; choose among them with --methods")
	}
	takesBody := func(stream scenario.Stream) bool {
		return slices.ContainsFunc(stream.Trace().Methods, func(method string) bool { return method != "GET" && method != "HEAD" })
	}
	if name, typed := firstChanged(f.flags, "body", "body-file"); typed && !slices.ContainsFunc(s.Traffic, takesBody) {
		return fmt.Errorf("--%s has no effect, since only GET and HEAD are replayed; add others with --methods", name)
	}
	return nil
}
