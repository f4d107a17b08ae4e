// Package ceiling measures the most that the CPU's threads can do together, in about 10 ms
// and a few megabytes.
package ceiling

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/timeline"
)

// Rates are in a second. A rate is 0 if it is unknown.
type Rates struct {
	Memory, Cache    float64 // bytes read plus bytes written; Cache is each core's own
	Reading          float64 // bytes from memory if none are written, which may be as few as half of Memory
	Flops32, Flops64 float64 // multiplications and additions, not fused
}

// Plus returns the rates of two devices together, as far as both are known.
func (r Rates) Plus(other Rates) Rates {
	sum := func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return 0
		}
		return a + b
	}
	return Rates{sum(r.Memory, other.Memory), sum(r.Cache, other.Cache), sum(r.Reading, other.Reading), sum(r.Flops32, other.Flops32), sum(r.Flops64, other.Flops64)}
}

const (
	dueAfter = 10 * time.Second
	// All threads repeat one probe for a slot of time, and then the next. The first has a slot more, in
	// which they start.
	slot        = 2 * time.Millisecond
	leastBursts = 3

	memoryBytes, leastMemoryBytes = 4 << 20, 256 << 10 // for all threads, and the least for each
	cacheBytes, cachePasses       = 128 << 10, 32
	arithmeticSteps               = 16 << 10
)

type reading struct {
	Rates
	threads int
	at      time.Duration
	// together says that the threads all ran at once. Otherwise each had more than its part of what they share.
	together bool
}

var (
	latest    atomic.Pointer[reading]
	measuring sync.Mutex
)

// Best returns the best rates that so many threads have been measured at.
func Best(threads int) Rates {
	if r := latest.Load(); r != nil && r.threads == threads {
		return r.Rates
	}
	return Rates{}
}

// Due reports whether it is time to measure so many threads.
func Due(threads int) bool {
	r := latest.Load()
	return canMeasure && (r == nil || r.threads != threads || timeline.Clock()-r.at > dueAfter)
}

// Measure takes a reading, if one is due. The threads should have nothing else to do.
func Measure(threads int) {
	if !measuring.TryLock() {
		return
	}
	defer measuring.Unlock()
	if !Due(threads) || !clockMoves() {
		return
	}
	each := max(memoryBytes/threads, leastMemoryBytes) &^ 4095
	block, err := cpu.Alloc(threads * each)
	if err != nil {
		return
	}
	defer block.Free()
	part := func(thread int) unsafe.Pointer { return unsafe.Add(block.Data, thread*each) }
	for thread := range threads { // takes the page faults
		updateAndEvict(part(thread), each)
	}
	rates, together := race(threads,
		func(int) float64 { return arithmetic(arithmeticSteps) },
		func(t int) float64 { return update(part(t), cacheBytes, cachePasses) },
		func(t int) float64 { return updateAndEvict(part(t), each) },
		func(t int) float64 { return readAndEvict(part(t), each) })
	now := reading{Rates{Memory: rates[2], Cache: rates[1], Reading: rates[3], Flops32: 2 * rates[0], Flops64: rates[0]}, threads, timeline.Clock(), together}
	if old := latest.Load(); old != nil && old.threads == threads && old.together {
		now = old.improvedBy(now)
	}
	latest.Store(&now)
}

// improvedBy keeps the better of each rate, since other work can only have lowered one.
func (r reading) improvedBy(next reading) reading {
	if r.at = next.at; next.together {
		r.Rates = Rates{max(r.Memory, next.Memory), max(r.Cache, next.Cache), max(r.Reading, next.Reading), max(r.Flops32, next.Flops32), max(r.Flops64, next.Flops64)}
	}
	return r
}

// clockMoves is false in simulated time, and if the clock is too coarse to time a probe.
func clockMoves() bool {
	for range leastBursts {
		began := timeline.Clock()
		if arithmetic(arithmeticSteps); timeline.Clock() == began {
			return false
		}
	}
	return true
}

// A probe is a burst of work on one thread. It returns the amount.
type probe func(thread int) float64

// race returns, for each probe, the sum of the threads' median rates. There is no barrier, at which
// a thread without a core would hold up the rest. together says that none was that late.
func race(threads int, probes ...probe) (sums []float64, together bool) {
	sums, together = make([]float64, len(probes)), true
	start := timeline.Clock() + slot
	var mu sync.Mutex
	var wg sync.WaitGroup
	for thread := range threads {
		wg.Go(func() {
			for i, work := range probes {
				end := start + time.Duration(i+1)*slot
				onTime := timeline.Clock() < end-slot/2
				rate := medianRate(work, thread, end)
				mu.Lock()
				sums[i], together = sums[i]+rate, together && onTime
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	return sums, together
}

func medianRate(work probe, thread int, until time.Duration) float64 {
	rates := make([]float64, 0, 128)
	for now := timeline.Clock(); now < until || len(rates) < leastBursts; {
		began, amount := now, work(thread)
		now = timeline.Clock()
		if rates = append(rates, amount/max(now-began, 1).Seconds()); amount == 0 {
			return 0
		}
	}
	slices.Sort(rates)
	return rates[len(rates)/2]
}
