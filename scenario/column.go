package scenario

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/suggest"
)

// columnSections are the parts of a scenario that a column may change. The rest
// decides the arrivals, which all columns share.
var columnSections = []string{"cache", "app", "origin", "client", "events"}

// ForColumn returns the scenario that a column runs in: s with the column's Set
// applied, or s itself if that is empty. It cannot fail for a column of a valid
// scenario.
func (s *Scenario) ForColumn(column Strategy) (*Scenario, error) {
	own, _, err := s.forColumn(column)
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", column.name(), err)
	}
	return own, nil
}

// forColumn also gives the entry of Set that is at fault, if one is.
func (s *Scenario) forColumn(column Strategy) (own *Scenario, faulty string, err error) {
	if len(column.Set) == 0 {
		return s, "", nil
	}
	if len(column.Set) > maxColumnOverrides {
		return nil, "", fmt.Errorf("%d overrides are above the limit of %d", len(column.Set), maxColumnOverrides)
	}
	own = s.Clone()
	own.Strategies = nil
	maps.DeleteFunc(own.given, func(path string, _ place) bool { return within(path, "strategies") })
	// A column outranks the file and the command line alike, and a saved
	// scenario no longer tells the two apart.
	for path := range own.given {
		own.given[path] = place{file: "scenario"}
	}
	// In this order a section comes before the fields within it.
	paths := slices.SortedFunc(maps.Keys(column.Set), func(a, b string) int {
		return strings.Compare(strings.ToLower(a), strings.ToLower(b))
	})
	for _, path := range paths {
		if section, _, _ := strings.Cut(strings.ToLower(path), "."); !slices.Contains(columnSections, section) {
			if nearest, ok := suggest.Nearest(section, columnSections); ok {
				return nil, path, fmt.Errorf("unknown field %.64q; did you mean %q?", section, nearest)
			}
			return nil, path, fmt.Errorf("a column cannot set %.64q, since all columns share their requests; start the path with one of %s",
				path, strings.Join(columnSections, ", "))
		}
		if err := own.setInPlace(path, column.Set[path]); err != nil {
			return nil, path, err
		}
		if slices.ContainsFunc(own.Events, s.lacksActionOf) {
			return nil, path, errors.New("a column cannot set an event's request, store or command, which act on a target alone; put it in the scenario's events")
		}
	}
	// The caller places any fault, at the column.
	for path := range own.given {
		own.given[path] = place{}
	}
	if err := own.run(own.checkTimes, own.checkStack, own.checkEvents); err != nil {
		return nil, "", err
	}
	own.Strategies = []Strategy{{Use: column.Use, Name: column.Name, Settings: maps.Clone(column.Settings)}}
	return own, "", nil
}

func (s *Scenario) lacksActionOf(e Event) bool {
	return e.Action() != "" && !slices.ContainsFunc(s.Events, func(own Event) bool {
		return own.Store == e.Store && own.Command == e.Command && reflect.DeepEqual(own.Request, e.Request)
	})
}
