package cpu

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/bits"
	"strconv"
	"strings"
	"sync"
)

// A Cache is one level of data cache.
type Cache struct {
	Bytes      int
	Processors int // that share it
}

// Part returns the bytes that fall to each of so many threads.
func (c Cache) Part(threads int) int { return c.Bytes / max(min(c.Processors, threads), 1) }

// Caches has the first, second and last levels. The last is the second if there is no third.
type Caches struct{ L1, L2, Last Cache }

// Shared returns the bytes of the last level that each of so many threads can count on. A virtual
// machine is told of the whole of a cache that it shares with others, so the answer is bounded.
func (c Caches) Shared(threads int) int {
	const mostOverL2 = 16
	return min(c.Last.Part(threads), mostOverL2*c.L2.Part(threads))
}

// usualCaches stands in where the system does not say.
var usualCaches = Caches{Cache{32 << 10, 1}, Cache{1 << 20, 1}, Cache{32 << 20, 16}}

var caches = sync.OnceValue(func() Caches {
	c := systemCaches()
	if c.L1.Bytes <= 0 || c.L2.Bytes <= 0 {
		return usualCaches
	}
	c.Last = cmp.Or(c.Last, c.L2)
	return c
})

// DataCaches returns the caches of the first processor, or usual ones if the system does not say.
func DataCaches() Caches { return caches() }

// readCaches reads a folder like Linux's /sys/devices/system/cpu/cpu0/cache.
func readCaches(dir fs.FS) (c Caches) {
	indices, _ := fs.Glob(dir, "index*")
	for _, index := range indices {
		read := func(name string) string {
			data, _ := fs.ReadFile(dir, index+"/"+name)
			return strings.TrimSpace(string(data))
		}
		var kib int
		if _, err := fmt.Sscanf(read("size"), "%dK", &kib); err != nil || read("type") == "Instruction" {
			continue
		}
		cache := Cache{Bytes: kib << 10}
		for word := range strings.SplitSeq(read("shared_cpu_map"), ",") {
			mask, _ := strconv.ParseUint(word, 16, 64)
			cache.Processors += bits.OnesCount64(mask)
		}
		switch read("level") {
		case "1":
			c.L1 = cache
		case "2":
			c.L2 = cache
		case "3":
			c.Last = cache
		}
	}
	return c
}
