package run

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/stampede/stampede/internal/http1"
	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// interventions are what is done to one target beside its schedule.
type interventions struct {
	options Options
	primer  *sideClient // nil without --prime
	hasKey  bool        // the target's request names the key
	events  []*targetEvent
}

// A targetEvent is one of the scenario's events, aimed at a target.
type targetEvent struct {
	scenario.Event
	path   string // in the scenario
	action action // nil if it has none
	// It is done for the keys numbered from first.
	first, times int

	// strokes are written while it fires, and read once it has stopped.
	strokes []stroke
}

// A stroke is an action, done once. Its times count from the start of the run.
type stroke struct {
	key        int // or probe.AllKeys, if it may have touched any
	begin, end time.Duration
	began      bool
	err        error
}

// planInterventions touches no socket. The request is the target's, aimed.
func planInterventions(options Options, target http1.Target, request http1.Request, template *http1.Template) (*interventions, error) {
	v := &interventions{options: options, hasKey: template.HasKey()}
	if options.Prime {
		v.primer = newSideClient(target, template, options)
	}
	s := options.Scenario
	for i, given := range s.Events {
		e := &targetEvent{Event: given, path: fmt.Sprintf("events.%d", i)}
		var err error
		switch {
		case e.Request != nil:
			e.action, err = newRequestAction(*e.Request, target, request, options)
		case e.Store != "":
			e.action, err = newStoreAction(given)
		case e.Command != "":
			e.action = commandAction{e.Command, options.AllowCommands, s.Client.Timeout}
		}
		if err == nil && e.action != nil {
			err = e.chooseKeys(s)
		}
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", e.path, e.Action(), err)
		}
		v.events = append(v.events, e)
	}
	return v, nil
}

func (e *targetEvent) chooseKeys(s *scenario.Scenario) error {
	traits := e.action.traits()
	first, limited := s.KeyNumber(e.ScheduledKey())
	e.first, e.times = first, 1
	if traits.hasKey && !limited {
		e.times = s.KeyCount()
	}
	if e.times > traits.maxKeys {
		return fmt.Errorf("with {key} it would be done for each of %s, above the limit of %s; use fewer keys, or name one",
			units.Plural(int64(e.times), "key"), units.Count(int64(traits.maxKeys)))
	}
	return nil
}

// check finds what would keep an action from working, before any load.
func (v *interventions) check(ctx context.Context) error {
	if commands := describeCommands(v.options); len(commands) > 0 && !v.options.AllowCommands {
		return fmt.Errorf("%s; add --allow-commands if you trust the scenario", strings.Join(commands, ", and "))
	}
	defer v.close()
	return v.open(ctx)
}

func describeCommands(options Options) []string {
	var commands []string
	for i, e := range options.Scenario.Events {
		if e.Command != "" {
			commands = append(commands, fmt.Sprintf("events.%d runs the command %q", i, result.MaskCommand(e.Command)))
		}
	}
	return commands
}

func (v *interventions) open(ctx context.Context) error {
	for _, e := range v.events {
		if v.fires(e) {
			if err := e.action.open(ctx); err != nil {
				return fmt.Errorf("%s.%s: %w", e.path, e.Action(), err)
			}
		}
	}
	return nil
}

func (v *interventions) close() {
	for _, e := range v.events {
		if v.fires(e) {
			e.action.close()
		}
	}
}

func (v *interventions) fires(e *targetEvent) bool {
	return e.action != nil && e.At < v.options.Scenario.Duration
}

// fire gives each event a goroutine, so that a slow one delays neither the
// sender nor the next. Stop ends what is under way, and waits for it.
func (v *interventions) fire(ctx context.Context, start time.Time) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var firing sync.WaitGroup
	for _, e := range v.events {
		if v.fires(e) {
			firing.Go(func() { v.fireOne(ctx, e, start) })
		}
	}
	return func() {
		cancel()
		firing.Wait()
	}
}

func (v *interventions) fireOne(ctx context.Context, e *targetEvent, start time.Time) {
	if !sleepUntil(ctx, start.Add(e.At)) {
		return
	}
	traits := e.action.traits()
	e.strokes = make([]stroke, e.times)
	for i := range e.strokes {
		e.strokes[i].err = errCutShort
	}
	forEach(ctx, e.times, traits.width, traits.gap, func(i int) {
		s := stroke{key: probe.AllKeys, begin: time.Since(start), began: true}
		if traits.hasKey && v.hasKey {
			s.key = e.first + i
		}
		if s.err = e.action.do(ctx, v.options.Scenario.KeyName(e.first+i)); s.err != nil && ctx.Err() != nil {
			s.err = errCutShort
		}
		s.end = time.Since(start)
		e.strokes[i] = s
	})
}

func onStandIn(e scenario.Event, options Options) bool {
	return options.Origin != "" && (e.Do == "hang-origin" || e.Do == "fail-origin")
}

// whyUndoable says why a target cannot meet the event, or nothing if it can.
func whyUndoable(e scenario.Event, options Options) string {
	switch {
	case e.Action() != "" || onStandIn(e, options):
		return ""
	case e.Do == "expire" || e.Do == "delete":
		return "does nothing to a target; give it a request, a store or a command, or remove it"
	case e.Do == "hang-origin" || e.Do == "fail-origin":
		return "does nothing to a real origin; add --origin, or remove it"
	}
	return "does nothing to a target; remove it, or use a delete event with a command"
}

func nameEvent(e scenario.Event) string {
	return fmt.Sprintf("the %s event at %s", e.Do, units.Duration(e.At))
}

// eventWarnings lists what a target will not get of the events, and what will take long.
func eventWarnings(options Options) []string {
	var warnings []string
	s := options.Scenario
	for _, e := range s.Events {
		if why := whyUndoable(e, options); why != "" {
			warnings = append(warnings, nameEvent(e)+" is simulated only, and "+why)
		} else if e.At >= s.Duration {
			warnings = append(warnings, nameEvent(e)+" lies past the end of the run, so it will not happen")
		}
	}
	if options.Prime && primingTime(s) > time.Minute && s.KeyCount() > 1 {
		warnings = append(warnings, fmt.Sprintf("with cache.start: staggered, --prime takes one TTL, which is %s; set cache.start=warm to load the keys together",
			units.Duration(primingTime(s))))
	}
	return warnings
}
