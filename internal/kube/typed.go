package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/stampede/stampede/scenario"
)

// typed is the parts of a scenario in which a credential may have been typed
// out. They travel in the Secret, and the ConfigMap has them redacted.
type typed struct {
	Request scenario.Request
	Streams []*scenario.Request
	Events  []scenario.Event
}

func typedIn(s *scenario.Scenario) typed {
	t := typed{Request: s.Request, Events: s.Events}
	for _, stream := range s.Traffic {
		t.Streams = append(t.Streams, stream.Request)
	}
	return t
}

func (t typed) encode() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(t) // plain data, into memory
	return text.Bytes()
}

func (t typed) texts() (texts []string) {
	for _, r := range append([]*scenario.Request{&t.Request}, t.Streams...) {
		if r != nil {
			texts = slices.AppendSeq(append(texts, r.Path, r.Body), maps.Values(r.Headers))
		}
	}
	for _, event := range t.Events {
		texts = append(texts, event.Store)
		if r := event.Request; r != nil {
			texts = slices.AppendSeq(append(texts, r.URL, r.Path, r.Body), maps.Values(r.Headers))
		}
	}
	return texts
}

// Restore gives a Pod's scenario back what was kept in the Secret's file.
func Restore(s *scenario.Scenario, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var t typed
	if json.Unmarshal(text, &t) != nil || len(t.Streams) != len(s.Traffic) {
		return fmt.Errorf("%s does not belong to this scenario; make the manifests again", file)
	}
	// Loading the scenario has found where its files are.
	t.Request.BodyFile = s.Request.BodyFile
	s.Request, s.Events = t.Request, t.Events
	for i, whole := range t.Streams {
		if public := s.Traffic[i].Request; public != nil && whole != nil {
			whole.BodyFile = public.BodyFile
			*public = *whole
		}
	}
	return nil
}
