package storage

import (
	"math"
	"slices"
	"strconv"
	"testing"
)

func TestAFourthNodeJoinsThree(t *testing.T) {
	const keys = 20_000
	for name, c := range map[string]struct {
		place func(int) Placement
		moved float64
	}{"modulo": {Modulo, 0.75}, "ring": {Ring, 0.25}} {
		before, after := c.place(3), c.place(4)
		var moved float64
		var shares [4]float64
		for key := range keys {
			node := after(strconv.Itoa(key))
			shares[node] += 1.0 / keys
			if node != before(strconv.Itoa(key)) {
				moved += 1.0 / keys
			}
		}
		if math.Abs(moved-c.moved) > 0.025 {
			t.Errorf("%s moved %.3f of the keys, want %.2f", name, moved, c.moved)
		}
		if slices.Min(shares[:]) < 0.22 || slices.Max(shares[:]) > 0.28 {
			t.Errorf("%s shares the keys as %.3f", name, shares)
		}
	}
}
