package cli

import (
	"github.com/spf13/pflag"

	"github.com/stampede/stampede/internal/run"
)

// sensorFlags are those that say how a target's origin calls are counted.
type sensorFlags struct {
	origin string
}

func (f *sensorFlags) define(flags *pflag.FlagSet) {
	group(flags, "Sensor, to count the target's origin calls", func(g *pflag.FlagSet) {
		g.StringVar(&f.origin, "origin", "", "play the origin at `ADDR`, such as :9000; point the cache's upstream there")
	})
}

func (*sensorFlags) names() []string { return []string{"origin"} }

func (f *sensorFlags) apply(options *run.Options) error {
	options.Origin = f.origin
	return nil
}
