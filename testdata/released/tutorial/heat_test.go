// heat_test.go

package main

import "testing"

func TestAHotCellCools(t *testing.T) {
	u := [][]float64{{0, 0, 0}, {0, 100, 0}, {0, 0, 0}}
	next := [][]float64{{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}
	heat(1, 1, next, u, 0.125)
	if next[1][1] != 50 {
		t.Errorf("got %v, want 50", next[1][1])
	}
}
