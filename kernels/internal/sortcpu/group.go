package sortcpu

import (
	"slices"
	"sync"
)

// NoStray is the result of a GroupBy whose keys are all in range.
const NoStray = -1

// lineCounts is the number of counts that keep one thread's cache lines from the next one's.
const lineCounts = 32

var spareCounts = sync.Pool{New: func() any { return new([]int32) }}

// GroupBy is a stable counting sort. It lists in order the indices of keys, and sets starts[g] to
// the place of group g in that list. If a key is not one of the len(starts)-1 groups, it changes
// nothing and returns the index of the first such key.
func GroupBy(p Pool, order, starts, keys []int32) (stray int) {
	groups := len(starts) - 1
	parts := max(min(threadsFor(p, len(keys)), len(keys)/(groups+1)), 1) // each has a count for every group
	room := spareCounts.Get().(*[]int32)
	defer spareCounts.Put(room)
	stride := groups + lineCounts
	*room = slices.Grow((*room)[:0], parts*stride)
	counts, strays := (*room)[:parts*stride], make([]int, parts)

	p.Parallel(parts, func(i int) {
		lo, hi := cut(len(keys), parts, i)
		if strays[i] = countKeys(counts[i*stride:][:groups], keys[lo:hi]); strays[i] != NoStray {
			strays[i] += lo
		}
	})
	if i := slices.IndexFunc(strays, func(at int) bool { return at != NoStray }); i >= 0 {
		return strays[i]
	}
	placeGroups(p, starts[:groups], counts, stride)
	starts[groups] = int32(len(keys))
	p.Parallel(parts, func(i int) {
		lo, hi := cut(len(keys), parts, i)
		dealIndices(order, counts[i*stride:][:groups], keys[lo:hi], int32(lo))
	})
	return NoStray
}

// countKeys and dealIndices take four keys at a time, since the loop costs as much as its body.
func countKeys(counts, keys []int32) (stray int) {
	clear(counts)
	groups, rest := uint(len(counts)), keys
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d := uint(rest[0]), uint(rest[1]), uint(rest[2]), uint(rest[3])
		if a >= groups || b >= groups || c >= groups || d >= groups {
			break
		}
		counts[a]++
		counts[b]++
		counts[c]++
		counts[d]++
	}
	for i, key := range rest {
		if uint(key) >= groups {
			return len(keys) - len(rest) + i
		}
		counts[key]++
	}
	return NoStray
}

// placeGroups sets starts, and replaces each part's count of a group with the place of its first key.
func placeGroups(p Pool, starts, counts []int32, stride int) {
	if len(counts) == stride && len(starts) > 0 { // there is one part
		starts[0] = 0
		Prefix(starts[1:], counts[:len(starts)-1], 0)
		copy(counts, starts)
		return
	}
	ranges := threadsFor(p, len(counts))
	before := make([]int32, ranges) // the keys in earlier ranges of groups
	p.Parallel(ranges-1, func(i int) {
		lo, hi := cut(len(starts), ranges, i)
		for row := range slices.Chunk(counts, stride) {
			before[i+1] += Total(row[lo:hi])
		}
	})
	Prefix(before, before, 0)
	p.Parallel(ranges, func(i int) {
		lo, hi := cut(len(starts), ranges, i)
		placeRange(starts[lo:hi], counts[lo:], stride, len(counts)/stride, before[i])
	})
}

func placeRange(starts, counts []int32, stride, parts int, next int32) {
	for group := range starts {
		starts[group] = next
		for at := group; at < parts*stride; at += stride {
			counts[at], next = next, next+counts[at]
		}
	}
}

func dealIndices(order, places, keys []int32, first int32) {
	take := func(key int32) int32 {
		place := places[key]
		places[key] = place + 1
		return place
	}
	for ; len(keys) >= 4; keys, first = keys[4:], first+4 {
		a, b, c, d := take(keys[0]), take(keys[1]), take(keys[2]), take(keys[3])
		order[a], order[b], order[c], order[d] = first, first+1, first+2, first+3
	}
	for i, key := range keys {
		order[take(key)] = first + int32(i)
	}
}
