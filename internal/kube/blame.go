package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/units"
)

// troubles gives, by shard, those that are most to blame, and their kind.
func (w *watch) troubles() (troubles map[int]trouble, worst troubleKind) {
	troubles = map[int]trouble{}
	for shard, p := range w.pods {
		if p == nil {
			continue
		}
		t := p.trouble()
		if w.gone[shard] && t.kind <= deleted && (t.kind != none || !p.ended()) {
			t = trouble{kind: vanished, what: "was deleted"}
		}
		if t.kind != none {
			troubles[shard], worst = t, max(worst, t.kind)
		}
	}
	maps.DeleteFunc(troubles, func(_ int, t trouble) bool { return t.kind < worst })
	return troubles, worst
}

// lastEvent is empty if there is none, or the user may not list events.
func (w *watch) lastEvent(ctx context.Context, fields string) event {
	events, _ := ask[list[event]](ctx, w.kubectl, nil, "get", "events", "--field-selector="+fields)
	if len(events.Items) == 0 {
		return event{}
	}
	return events.Items[len(events.Items)-1]
}

// addRefusals finds why shards have no Pod. A quota or an admission rule
// refuses the Job's controller, which says so only in an event.
func (w *watch) addRefusals(ctx context.Context, troubles map[int]trouble) {
	missing := w.shards(func(shard int) bool { return w.pods[shard] == nil })
	if len(missing) == 0 {
		return
	}
	if refusal := w.lastEvent(ctx, "reason=FailedCreate,involvedObject.uid="+w.uid); refusal.Message != "" {
		t := trouble{kind: stuck, what: "was refused: " + strings.TrimPrefix(refusal.Message, "Error creating: ")}
		if strings.Contains(refusal.Message, "quota") {
			t.cure = "fit --shards, --cpu, --cpu-limit and --memory to the quota"
		}
		for _, shard := range missing {
			troubles[shard] = t
		}
	}
}

// addStragglers names the Pods that are merely slow, and what the first was doing.
func (w *watch) addStragglers(ctx context.Context, troubles map[int]trouble) {
	const cure = "a first pull of the image can be slow, so try again, or raise --lead"
	var doing string
	for _, shard := range w.shards(func(shard int) bool { return !w.hasStarted(shard) && troubles[shard].kind == none }) {
		p := w.pods[shard]
		if p == nil {
			troubles[shard] = trouble{stuck, "had no Pod in time for the start", "see whether a quota or a queue holds Jobs back, or raise --lead"}
			continue
		}
		if doing == "" {
			last := w.lastEvent(ctx, "involvedObject.uid="+p.Metadata.UID)
			doing = cmp.Or(because(last.Reason, last.Message), cmp.Or(p.state().Waiting, new(event)).Reason, p.Status.Phase)
		}
		troubles[shard] = trouble{stuck, "was not running in time for the start (" + doing + ")", cure}
	}
}

func (w *watch) name(shard int) string {
	switch p := w.pods[shard]; {
	case p == nil:
		return fmt.Sprint("shard ", shard)
	case p.Spec.NodeName == "":
		return fmt.Sprintf("shard %d (Pod %s)", shard, p.Metadata.Name)
	default:
		return fmt.Sprintf("shard %d (Pod %s on %s)", shard, p.Metadata.Name, p.Spec.NodeName)
	}
}

// explain gives a line for each of the first few shards with one trouble, and counts the rest.
func (w *watch) explain(ctx context.Context, troubles map[int]trouble) (lines []string) {
	const namedEach = 3
	shards := slices.Sorted(maps.Keys(troubles))
	w.fetch(ctx, slices.DeleteFunc(slices.Clone(shards), func(shard int) bool { return troubles[shard].kind != died || !w.pods[shard].ended() }))

	var reasons []string
	sharing := map[string][]int{}
	for _, shard := range shards {
		t := troubles[shard]
		if t.kind == died {
			if log := w.logs.log(w.pods[shard].Metadata.Name); log.lastWords() != "" {
				t.what += "; it said: " + log.lastWords()
			}
		}
		reason := strings.TrimSuffix(w.kubectl.quote(t.what)+"; "+t.cure, "; ")
		if sharing[reason] == nil {
			reasons = append(reasons, reason)
		}
		sharing[reason] = append(sharing[reason], shard)
	}
	for _, reason := range reasons {
		var names []string
		for _, shard := range sharing[reason][:min(namedEach, len(sharing[reason]))] {
			names = append(names, w.name(shard))
		}
		line := names[0] + " " + reason
		if more := len(sharing[reason]) - len(names); more > 0 {
			names = append(names, units.Plural(int64(more), "other"))
		}
		if len(names) > 1 {
			line += ". The same goes for " + strings.Join(names[1:], ", ")
		}
		lines = append(lines, line)
	}
	return lines
}
