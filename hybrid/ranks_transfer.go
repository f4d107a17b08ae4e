package hybrid

import (
	"cmp"
	"maps"
	"slices"
	"unsafe"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/rowset"
)

// maxMessage bounds a message of rows, and so the memory that a large move needs.
var maxMessage = 4 << 20

// transfer is this rank's side of one movement of rows between ranks.
type transfer struct {
	out, in  []parcel // in an order that each peer shares
	arriving map[*store]rowset.Set
	failure  error // this rank could not get at rows; it sends what it has
}

// parcel is host memory that goes to, or comes from, another rank.
type parcel struct {
	peer int
	block
}

func (x *transfer) awaited(s *store) rowset.Set { return x.arriving[s] }

// fetch adds the rows of a store that ranks need and lack, and records that they
// have them. Each comes from the nearest rank that holds it.
func (x *transfer) fetch(c *ranks, s *store, needs []rowset.Set) {
	c.itemize(s)
	d := &s.spread
	var sent, received rowset.Set
	after := slices.Clone(d.held)
	for to, rows := range needs {
		missing := rows.Minus(d.held[to])
		if len(missing) == 0 {
			continue
		}
		after[to] = after[to].Union(missing)
		for i := 1; i < 2*c.size && len(missing) > 0; i++ {
			if to != c.self && len(missing.Intersect(d.held[c.self])) == 0 {
				break // the rest is between other ranks
			}
			from := to + (i+1)/2*(i%2*2-1) // to+1, to-1, to+2, …
			if from < 0 || from >= c.size {
				continue
			}
			found := missing.Intersect(d.held[from])
			for _, run := range found {
				if from == c.self {
					x.out, sent = append(x.out, parcel{to, s.rows(d.axis, run)}), sent.With(run.Lo, run.Hi)
				} else if to == c.self {
					x.in, received = append(x.in, parcel{from, s.rows(d.axis, run)}), received.With(run.Lo, run.Hi)
				}
			}
			missing = missing.Minus(found)
		}
	}
	d.held = after

	if len(received) > 0 {
		if x.arriving == nil {
			x.arriving = map[*store]rowset.Set{}
		}
		x.arriving[s] = received
	}
	switch {
	case len(sent)+len(received) == 0 || !s.resident.Load():
	case s.cutLikeRanks():
		x.failure = cmp.Or(x.failure, s.toHost(sent))
	default:
		x.failure = cmp.Or(x.failure, s.gather())
	}
}

// run moves the rows, in waves of one message for each peer. While the last is on
// its way, and no longer needs the rows that it took, it calls meanwhile.
func (x *transfer) run(rt *Runtime, meanwhile func()) error {
	c := rt.ranks
	out, in := waves(x.out), waves(x.in)
	last := max(len(out), len(in), 1) - 1
	for wave := 0; wave <= last && c.broken == nil; wave++ {
		var sending, receiving []letter
		if wave < len(out) {
			sending = out[wave]
		}
		if wave < len(in) {
			receiving = in[wave]
		}
		messages, bytes := c.envelopes(slices.Concat(sending, receiving)), 0
		for i, l := range sending {
			l.copy(rt, messages[i].Data, true)
		}
		wait := func() error { return nil }
		if len(messages) > 0 {
			wait = c.network.Exchange(messages[:len(sending)], messages[len(sending):])
		}
		if wave == last && meanwhile != nil && x.failure == nil {
			meanwhile()
		}
		if err := wait(); err != nil {
			return c.lose(err)
		}
		x.makeWay()
		for i, l := range receiving {
			l.copy(rt, messages[len(sending)+i].Data, false)
			bytes += l.bytes
		}
		c.note(func(report *ClusterReport) { report.Received += int64(bytes) })
	}
	return cmp.Or(c.broken, x.failure)
}

// makeWay tells this rank's devices that their copies of the arriving rows are old.
func (x *transfer) makeWay() {
	for s, rows := range x.arriving {
		if s.cutLikeRanks() {
			s.written(nil, rows)
		} else if s.resident.Load() {
			x.failure = cmp.Or(x.failure, s.gather())
			s.forgetDevices()
		}
	}
}

// letter is the blocks in one message.
type letter struct {
	peer, bytes int
	blocks      []block
}

// waves packs parcels into letters. Both ends of each do so alike.
func waves(parcels []parcel) (all [][]letter) {
	if len(parcels) == 0 {
		return nil
	}
	byPeer := map[int][]letter{}
	for _, p := range parcels {
		p.chop(maxMessage, func(b block) {
			letters, bytes := byPeer[p.peer], b.count()*b.ElemSize
			if len(letters) == 0 || letters[len(letters)-1].bytes+bytes > maxMessage {
				letters = append(letters, letter{peer: p.peer})
			}
			l := &letters[len(letters)-1]
			l.blocks, l.bytes, byPeer[p.peer] = append(l.blocks, b), l.bytes+bytes, letters
		})
	}
	for _, peer := range slices.Sorted(maps.Keys(byPeer)) {
		for wave, l := range byPeer[peer] {
			if wave == len(all) {
				all = append(all, nil)
			}
			all[wave] = append(all[wave], l)
		}
	}
	return all
}

// chop calls f with parts of b that are neither empty nor, unless one element is,
// larger than limit.
func (b block) chop(limit int, f func(block)) {
	axis := slices.IndexFunc(b.Len[:b.Rank], func(n int) bool { return n > 1 })
	switch bytes := b.count() * b.ElemSize; {
	case bytes == 0:
	case bytes <= limit || axis < 0:
		f(b)
	default:
		rows := b.Len[axis]
		for at, n := 0, max(limit/(bytes/rows), 1); at < rows; at += n {
			b.rows(axis, rowset.Range{Lo: at, Hi: min(at+n, rows)}).chop(limit, f)
		}
	}
}

// envelopes returns a message for each letter, in memory that the next call reuses.
func (c *ranks) envelopes(letters []letter) []Message {
	total := 0
	for _, l := range letters {
		total += l.bytes
	}
	if total > len(c.buffer) {
		c.grow(total)
	}
	messages, rest := make([]Message, len(letters)), c.buffer
	for i, l := range letters {
		messages[i], rest = Message{Peer: l.peer, Data: rest[:l.bytes], Lasting: c.lasting}, rest[l.bytes:]
	}
	return messages
}

// grow replaces the buffer with a larger one, outside the heap if it is large.
func (c *ranks) grow(bytes int) {
	if bytes >= cpu.ReleaseUnit {
		if m, err := cpu.Alloc(2 * bytes); err == nil { // pages cost nothing until they are used
			c.buffer, c.lasting, c.mapped = bytesAt(m.Data, 2*bytes), true, append(c.mapped, m)
			return
		}
	}
	c.buffer, c.lasting = make([]byte, bytes), false
}

func (c *ranks) freeBuffers() {
	for i := range c.mapped {
		c.mapped[i].Free()
	}
	c.buffer, c.mapped = nil, nil
}

// copy packs the letter's blocks into data, or unpacks them.
func (l *letter) copy(rt *Runtime, data []byte, pack bool) {
	for _, b := range l.blocks {
		dense := hostBlock(unsafe.Pointer(&data[0]), layOut(b.ElemSize, b.Rank, b.Len, 0))
		if data = data[dense.bytes():]; pack {
			rt.copyBlock(dense, b, false)
		} else {
			rt.copyBlock(b, dense, false)
		}
	}
}
