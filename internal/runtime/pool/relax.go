package pool

// Relax waits for a few microseconds without touching memory or leaving the core.
func Relax() {
	for range 96 {
		pause()
	}
}
