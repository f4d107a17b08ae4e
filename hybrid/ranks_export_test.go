package hybrid

import "testing"

// ShrinkRanks is Shrink for the paths between ranks too.
func ShrinkRanks(t *testing.T) {
	Shrink(t)
	message, worth := maxMessage, worthRanks
	maxMessage, worthRanks = 4<<10, 0
	t.Cleanup(func() { maxMessage, worthRanks = message, worth })
}

// SetRankShares must be called alike on every rank.
func SetRankShares(rt *Runtime, shares []float64) {
	if rt.ranks != nil {
		rt.ranks.setShares(shares)
	}
}
