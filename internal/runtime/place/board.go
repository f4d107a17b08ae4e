// Package place decides which ready task a site with room should start. It has
// no clock and no locks.
//
// Tasks are bound late, so that each decision uses the latest timings. A site
// looks first at the kinds of task at which it is comparatively best, and takes
// one unless the other sites would finish it sooner, with all that waits for them.
package place

import (
	"cmp"
	"math"
	"slices"
)

const (
	lookAhead = 8  // tasks of a kind among which a site looks for its own data
	maxKinds  = 32 // kinds considered at once, in the order in which they became ready
)

// Site is the state of a place that runs tasks.
type Site struct {
	Slots int     // tasks that it runs at once; one task may spread over idle slots
	Busy  float64 // seconds until it can start another; 0 only if it will call Pick now
}

// Kind is the tasks that take about the same time for a unit of work.
type Kind[T any] struct {
	Paces []Pace // by site

	ready        Fifo[item[T]]
	readyWork    float64
	left         int // tasks that are expected or ready
	leftWork     float64
	shares       []float64 // by site, in the best division of the work that is left
	relativeCost float64   // at the site that is choosing; 1 if no site is better
}

type item[T any] struct {
	task T
	work float64
	age  uint64
}

// Board holds the ready tasks. The caller keeps Sites up to date.
type Board[T any] struct {
	Sites []Site
	// Transfer returns the seconds that it takes to bring a task's data to a site.
	Transfer func(task T, site int) float64

	ready    []*Kind[T]
	expected []*Kind[T]
	order    []*Kind[T]
	count    int
	age      uint64

	prices    []float64
	repriceIn int // decisions for which the prices will do
}

// AddSite adds a site, at which no kind is usable yet.
func (b *Board[T]) AddSite() {
	b.Sites = append(b.Sites, Site{Slots: 1})
	for _, k := range b.expected {
		b.fit(k)
	}
}

func (b *Board[T]) fit(k *Kind[T]) {
	k.Paces = append(k.Paces, make([]Pace, len(b.Sites)-len(k.Paces))...)
}

// Len counts the ready tasks.
func (b *Board[T]) Len() int { return b.count }

// Expect announces a task that is not ready yet. Each is ended by Withdraw or,
// after Push, by being picked.
func (b *Board[T]) Expect(k *Kind[T], work float64) {
	if k.left == 0 {
		b.fit(k)
		b.expected, b.repriceIn = append(b.expected, k), 0
	}
	k.left, k.leftWork = k.left+1, k.leftWork+work
	b.repriceIn--
}

// Withdraw ends the expectation of a task.
func (b *Board[T]) Withdraw(k *Kind[T], work float64) {
	if k.left, k.leftWork = k.left-1, k.leftWork-work; k.left == 0 {
		k.leftWork, b.expected, b.repriceIn = 0, without(b.expected, k), 0
	}
	b.repriceIn--
}

func without[T comparable](list []T, x T) []T {
	i := slices.Index(list, x)
	return slices.Delete(list, i, i+1)
}

// Push makes an expected task ready.
func (b *Board[T]) Push(k *Kind[T], task T, work float64) {
	if k.ready.Len() == 0 {
		b.ready, k.readyWork = append(b.ready, k), 0
	}
	b.age++
	k.ready.Push(item[T]{task, work, b.age})
	b.count, k.readyWork = b.count+1, k.readyWork+work
}

// Kinds returns the kinds that have ready tasks, until the board next changes.
func (b *Board[T]) Kinds() []*Kind[T] { return b.ready }

// Oldest returns the task that has been ready longest.
func (k *Kind[T]) Oldest() T { return k.ready.At(0).task }

// Take removes the ith ready task of a kind.
func (b *Board[T]) Take(k *Kind[T], i int) T {
	it := k.ready.Take(i)
	if b.count, k.readyWork = b.count-1, k.readyWork-it.work; k.ready.Len() == 0 {
		b.ready = without(b.ready, k)
	}
	b.Withdraw(k, it.work)
	return it.task
}

// Pick removes and returns the task that a site should start, if there is one.
// Done must follow.
func (b *Board[T]) Pick(site int) (task T, ok bool) {
	b.order = b.order[:0]
	for _, k := range b.ready {
		if len(b.order) < maxKinds && k.Paces[site].Usable {
			b.order = append(b.order, k)
		}
	}
	if len(b.Sites) > 1 && len(b.expected) > 1 {
		b.reprice()
	}
	for _, k := range b.order {
		k.relativeCost = b.relativeCost(k, site)
	}
	slices.SortFunc(b.order, func(x, y *Kind[T]) int {
		return cmp.Or(cmp.Compare(x.relativeCost, y.relativeCost), cmp.Compare(x.ready.At(0).age, y.ready.At(0).age))
	})
	for _, k := range b.order {
		if i := b.choose(k, site); i >= 0 {
			k.Paces[site].running++
			return b.Take(k, i), true
		}
	}
	return task, false
}

// Done records the end of a task that Pick gave to a site.
func (b *Board[T]) Done(k *Kind[T], site int, work float64) {
	here := &k.Paces[site]
	if here.running--; !here.estimate.Settled() {
		b.repriceIn = 0
	}
	for i := range k.Paces {
		k.Paces[i].elsewhere += work * here.Seconds
	}
	here.elsewhere = 0
}

// choose returns which of a kind's first tasks a site should start, or -1.
func (b *Board[T]) choose(k *Kind[T], site int) int {
	if len(b.Sites) == 1 {
		return 0
	}
	pace := &k.Paces[site]
	switch {
	case b.wantsTrial(k, site):
		pace.estimate.Expire() // what it knew is old
		return 0
	case pace.Seconds == 0 && (pace.running == 0 || b.Sites[site].Busy == 0):
		return 0 // until one has ended, it gets more only for slots that would be idle
	case pace.Seconds == 0:
		return -1
	}
	for other := range b.Sites {
		if b.wantsTrial(k, other) {
			return -1 // it is about to take one
		}
	}
	best, least := -1, math.Inf(1)
	for i := range min(k.ready.Len(), lookAhead) {
		it := k.ready.At(i)
		if moving := b.Transfer(it.task, site); moving < least && !b.soonerElsewhere(k, it, site, moving) {
			best, least = i, moving
		}
	}
	return best
}

// wantsTrial reports whether a site has room, and should take a task just to time it.
func (b *Board[T]) wantsTrial(k *Kind[T], site int) bool {
	p, first := &k.Paces[site], k.ready.At(0)
	if !p.Usable || p.running > 0 || b.Sites[site].Busy > 0 {
		return false
	}
	cost := first.work * p.Seconds
	paidFor := func(seconds float64) bool { return p.elsewhere > retryAfter*seconds }
	return cost == 0 || paidFor(cost) && paidFor(cost+b.Transfer(first.task, site)) // Transfer is slow, so it comes last
}

// width returns the slots that a task would have at a site.
func (b *Board[T]) width(site int, work float64) float64 {
	return max(min(float64(b.Sites[site].Slots/b.count), work), 1)
}

// soonerElsewhere reports whether the other sites would finish every ready task
// of a kind before this site had finished one.
func (b *Board[T]) soonerElsewhere(k *Kind[T], it *item[T], site int, moving float64) bool {
	finish := max(b.Sites[site].Busy, moving) + it.work*k.Paces[site].Seconds/b.width(site, it.work)
	finished := 0.0
	for other, s := range b.Sites {
		if other == site || !k.Paces[other].known() {
			continue
		}
		width, moving := b.width(other, it.work), b.Transfer(it.task, other)
		seconds := it.work * k.Paces[other].Seconds / width
		if spare := finish - max(s.Busy+b.backlog(other, k), moving) - seconds; spare > 1e-6*finish {
			finished += (1 + math.Floor(spare/max(seconds, moving))) * float64(s.Slots) / width
		}
	}
	return finished >= float64(k.ready.Len())
}

// backlog returns the seconds of ready work, of kinds other than one, that falls to a site.
func (b *Board[T]) backlog(site int, but *Kind[T]) (seconds float64) {
	for _, k := range b.ready[:min(len(b.ready), maxKinds)] {
		if k != but && site < len(k.shares) {
			seconds += k.readyWork * k.shares[site] * k.Paces[site].Seconds
		}
	}
	return seconds / float64(b.Sites[site].Slots)
}

// Dominates reports whether a site is the fastest for every kind that is expected.
func (b *Board[T]) Dominates(site int) bool {
	for _, k := range b.expected[:min(len(b.expected), maxKinds)] {
		for other := range b.Sites {
			if !k.Paces[site].known() || k.Paces[other].known() && b.unitSeconds(k, other) < b.unitSeconds(k, site) {
				return false
			}
		}
	}
	return true
}

// unitSeconds is the time for a unit of work with all of a site's slots in use.
func (b *Board[T]) unitSeconds(k *Kind[T], site int) float64 {
	return k.Paces[site].Seconds / float64(b.Sites[site].Slots)
}
