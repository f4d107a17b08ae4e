package abi

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFoldLanesFoldsByHalvesAtAnyRotation(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for turn := range 10 * Lanes {
		var lane, rotated [Lanes]float32
		for j := range lane {
			lane[j] = float32(rng.NormFloat64() * rng.ExpFloat64())
			rotated[(j+turn)%Lanes] = lane[j]
		}
		for h := Lanes / 2; h > 0; h /= 2 {
			for j := range h {
				lane[j] += lane[j+h]
			}
		}
		require.Equal(t, lane[0], FoldLanes(&rotated))
	}
}
