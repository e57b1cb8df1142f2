package accesslog

import (
	"slices"
	"strings"
	"testing"
)

// fuzzReader holds whatever is read to the promises of Trace.
func fuzzReader(f *testing.F, seeds ...string) {
	for _, w := range writers {
		if slices.Contains(seeds, w.name) {
			f.Add(w.write(someHits(3), !w.wholeSeconds), "")
			f.Add(w.write(someHits(3), false), "1s")
		}
	}
	f.Fuzz(func(t *testing.T, text, from string) {
		got, err := readText(text, Options{From: from, Methods: []string{"all"}})
		if err != nil {
			return
		}
		if len(got.At) == 0 || got.At[0] != 0 || !slices.IsSorted(got.At) {
			t.Fatalf("the times are %v", got.At)
		}
		if got.Lines != int64(len(got.At))+got.Skipped.Count+got.OtherMethod+got.OtherHost+got.OutsideWindow+got.NoRequest {
			t.Fatalf("the lines do not add up: %+v", got)
		}
		counts := make([]int, got.Targets.Len())
		for i, key := range got.Key {
			counts[key]++
			target, method := got.Targets.At(int(key)), got.Methods[got.Method[i]]
			if target[0] != '/' || strings.ContainsFunc(method+target, func(r rune) bool { return r <= ' ' || r == 0x7f }) {
				t.Fatalf("%q %q cannot be sent", method, target)
			}
		}
		if slices.Reverse(counts); counts[0] == 0 || !slices.IsSorted(counts) {
			t.Fatalf("the keys' counts are %v, from the last", counts)
		}
	})
}

func FuzzCombined(f *testing.F)   { fuzzReader(f, "combined", "common") }
func FuzzCloudFront(f *testing.F) { fuzzReader(f, "CloudFront") }
func FuzzALB(f *testing.F)        { fuzzReader(f, "ALB") }
func FuzzJSON(f *testing.F)       { fuzzReader(f, "Caddy", "nginx JSON", "flat JSON", "JSON array") }
func FuzzTable(f *testing.F)      { fuzzReader(f, "CSV", "European CSV", "TSV") }
func FuzzHAR(f *testing.F)        { fuzzReader(f, "HAR") }

func FuzzOddLogs(f *testing.F) {
	for _, c := range goodLogs {
		f.Add(c.text, c.options.From)
	}
	for _, c := range refusedLogs {
		f.Add(c.text, c.options.From)
	}
	fuzzReader(f)
}
