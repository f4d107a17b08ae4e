package everyday

import (
	"hash/crc32"
	"math"
	"math/bits"
)

//troika:kernel
func fnv(i int, hashes []uint64, keys [][]byte) {
	h := uint64(14695981039346656037)
	for _, c := range keys[i] {
		h = (h ^ uint64(c)) * 1099511628211
	}
	hashes[i] = h
}

//troika:kernel
func crc(i int, sums []uint32, records [][]byte, table []uint32) {
	sum := ^uint32(0)
	for _, c := range records[i] {
		sum = table[byte(sum)^c] ^ sum>>8
	}
	sums[i] = ^sum
}

func mix(h uint64) uint64 {
	h = (h ^ h>>31) * 0x9e3779b97f4a7c15
	return h ^ h>>29
}

// shard gives each key one of a number of buckets that is known only at run time.
//
//troika:kernel
func shard(i int, bucket []int32, keys []uint64, buckets uint64) {
	bucket[i] = int32(mix(keys[i]) % buckets)
}

// mayHold asks a Bloom filter, whose length is a power of two.
//
//troika:kernel
func mayHold(i int, found []bool, keys, filter []uint64) {
	h, ok := mix(keys[i]), true
	for n := 0; n < 3 && ok; n, h = n+1, h>>20 {
		ok = filter[h>>6&uint64(len(filter)-1)]>>(h&63)&1 != 0
	}
	found[i] = ok
}

// probe finds a key's slot, or the empty one that it would take, in a table whose length is a power of two.
//
//troika:kernel
func probe(i int, slot []int32, keys, table []uint64) {
	mask := uint64(len(table) - 1)
	at := mix(keys[i]) & mask
	for table[at] != 0 && table[at] != keys[i] {
		at = (at + 1) & mask
	}
	slot[i] = int32(at)
}

type fingerprint = [4]uint64

//troika:kernel reduce=argmin
func hamming(i int, prints []fingerprint, query fingerprint) (n int) {
	for j, word := range query {
		n += bits.OnesCount64(word ^ prints[i][j])
	}
	return n
}

func randomKeys(r *race, n int) []uint64 { return made(n, func(int) uint64 { return r.Uint64() | 1 }) }

var hashLoops = []loop{
	{"fnv", func(r *race, n int) {
		const width = 16
		n /= 4
		text := prose(r, n*width)
		keys := rowsOf(text, width)
		a, hashes := out[uint64](r, n)
		r.call = fnvOver(all(n), a, in(r, text, n, width))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				fnv(i, hashes, keys)
			}
		})
	}},
	{"crc", func(r *race, n int) {
		const width = 64
		n /= 32
		text := prose(r, n*width)
		records, table := rowsOf(text, width), crc32.IEEETable[:]
		a, sums := out[uint32](r, n)
		r.call = crcOver(all(n), a, in(r, text, n, width), in(r, table))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				crc(i, sums, records, table)
			}
		})
	}},
	{"shard", func(r *race, n int) {
		keys, buckets := randomKeys(r, n), 1000+r.Uint64N(10)
		a, bucket := out[int32](r, n)
		r.call = shardOver(all(n), a, in(r, keys), buckets)
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				shard(i, bucket, keys, buckets)
			}
		})
	}},
	{"bloom-filter", func(r *race, n int) {
		n /= 4
		keys, filter := randomKeys(r, n), randomKeys(r, 1<<14)
		a, found := out[bool](r, n)
		r.call = mayHoldOver(all(n), a, in(r, keys), in(r, filter))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				mayHold(i, found, keys, filter)
			}
		})
	}},
	{"hash-probe", func(r *race, n int) {
		n /= 4
		keys, table := randomKeys(r, n), make([]uint64, n)
		a, slot := out[int32](r, n)
		for i := 0; i < n; i += 2 {
			probe(i, slot, keys, table)
			table[slot[i]] = keys[i]
		}
		r.call = probeOver(all(n), a, in(r, keys), in(r, table))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				probe(i, slot, keys, table)
			}
		})
	}},
	{"nearest-fingerprint", func(r *race, n int) {
		n /= 4
		prints := made(n+1, func(int) fingerprint { return fingerprint(randomKeys(r, 4)) })
		query := prints[n]
		r.call = hammingOver(all(n), in(r, prints), query, firstLeast(r, n, func(lo, hi int) (int, int) {
			least, at := math.MaxInt, 0
			for i := lo; i < hi; i++ {
				if d := hamming(i, prints, query); d < least {
					least, at = d, i
				}
			}
			return least, at
		}))
	}},
}
