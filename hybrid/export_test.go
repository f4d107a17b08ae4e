package hybrid

import "testing"

// Shrink makes small arrays take the paths of large ones until the test ends.
func Shrink(t *testing.T) {
	cache, interior, worth, tuning := coreCache, interiorPoints, worthDevices, worthTuning
	coreCache, interiorPoints, worthDevices, worthTuning = 64, 1, 0, 0
	t.Cleanup(func() { coreCache, interiorPoints, worthDevices, worthTuning = cache, interior, worth, tuning })
}
