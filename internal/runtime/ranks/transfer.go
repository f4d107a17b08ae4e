package ranks

import (
	"cmp"
	"maps"
	"slices"
	"unsafe"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// transfer is this rank's side of one movement of rows between ranks.
type transfer struct {
	*Cluster
	out, in  []parcel // in an order that each peer shares
	arriving map[*memory.Store]rowset.Set
	failure  error // this rank could not get at rows; it sends what it has
}

// parcel is host memory that goes to, or comes from, another rank.
type parcel struct {
	peer int
	memory.Block
}

// fetch adds the rows of a store that ranks need and lack, and records that they have them.
// Each comes from the nearest rank that holds it.
func (t *transfer) fetch(s *memory.Store, needs []rowset.Set) {
	d := &s.Spread
	if d.Everywhere() {
		*d = memory.Spread{Axis: d.Axis, Held: slices.Repeat([]rowset.Set{allRows(s)}, t.size)}
	}
	var sent, received rowset.Set
	after := slices.Clone(d.Held)
	for to, rows := range needs {
		missing := rows.Minus(d.Held[to])
		if len(missing) == 0 {
			continue
		}
		after[to] = after[to].Union(missing)
		for i := 1; i < 2*t.size && len(missing) > 0; i++ {
			if to != t.self && len(missing.Intersect(d.Held[t.self])) == 0 {
				break // the rest is between other ranks
			}
			from := to + (i+1)/2*(i%2*2-1) // to+1, to-1, to+2, …
			if from < 0 || from >= t.size {
				continue
			}
			found := missing.Intersect(d.Held[from])
			for _, run := range found {
				if from == t.self {
					t.out, sent = append(t.out, parcel{to, s.Rows(d.Axis, run)}), sent.With(run.Lo, run.Hi)
				} else if to == t.self {
					t.in, received = append(t.in, parcel{from, s.Rows(d.Axis, run)}), received.With(run.Lo, run.Hi)
				}
			}
			missing = missing.Minus(found)
		}
	}
	d.Held = after
	if len(received) > 0 {
		if t.arriving == nil {
			t.arriving = map[*memory.Store]rowset.Set{}
		}
		t.arriving[s] = received
	}
	switch {
	case len(sent)+len(received) == 0 || !s.Resident():
	case cutLikeRanks(s):
		t.failure = cmp.Or(t.failure, s.Pull(sent))
	default:
		t.failure = cmp.Or(t.failure, s.Gather())
	}
}

// run moves the rows, in waves of one message for each peer. While the last is on its way,
// and no longer needs the rows that it took, it calls meanwhile.
func (t *transfer) run(meanwhile func()) error {
	out, in := t.waves(t.out), t.waves(t.in)
	last := max(len(out), len(in), 1) - 1
	for wave := 0; wave <= last && t.broken == nil; wave++ {
		var sending, receiving []letter
		if wave < len(out) {
			sending = out[wave]
		}
		if wave < len(in) {
			receiving = in[wave]
		}
		messages, bytes := t.buffer.messages(slices.Concat(sending, receiving)), 0
		for i, l := range sending {
			l.eachBlock(messages[i].Data, t.machine.Memory.Copy)
		}
		wait := func() error { return nil }
		if len(messages) > 0 {
			wait = t.network.Exchange(messages[:len(sending)], messages[len(sending):])
		}
		if wave == last && meanwhile != nil && t.failure == nil {
			meanwhile()
		}
		if err := wait(); err != nil {
			return t.lose(err)
		}
		t.outdateReplicas()
		for i, l := range receiving {
			l.eachBlock(messages[len(sending)+i].Data, func(packed, b memory.Block) { t.machine.Memory.Copy(b, packed) })
			bytes += l.bytes
		}
		t.note(func(report *Report) { report.Received += int64(bytes) })
	}
	return cmp.Or(t.broken, t.failure)
}

// outdateReplicas tells this rank's devices that their copies of the arriving rows are old.
func (t *transfer) outdateReplicas() {
	for s, rows := range t.arriving {
		if cutLikeRanks(s) {
			s.Wrote(nil, rows)
		} else if s.Resident() {
			t.failure = cmp.Or(t.failure, s.MoveToHost())
		}
	}
}

// letter is the blocks in one message.
type letter struct {
	peer, bytes int
	blocks      []memory.Block
}

// waves packs parcels into letters. Both ends of each do so alike.
func (t *transfer) waves(parcels []parcel) (all [][]letter) {
	if len(parcels) == 0 {
		return nil
	}
	limit, byPeer := t.machine.Thresholds.MessageBytes, map[int][]letter{}
	for _, p := range parcels {
		chop(p.Block, limit, func(b memory.Block) {
			letters, bytes := byPeer[p.peer], b.Count()*b.ElemSize
			if len(letters) == 0 || letters[len(letters)-1].bytes+bytes > limit {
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

// chop calls f with parts of b that are neither empty nor, unless one element is, larger than limit.
func chop(b memory.Block, limit int, f func(memory.Block)) {
	axis := slices.IndexFunc(b.Len[:b.Rank], func(n int) bool { return n > 1 })
	switch bytes := b.Count() * b.ElemSize; {
	case bytes == 0:
	case bytes <= limit || axis < 0:
		f(b)
	default:
		rows := b.Len[axis]
		for at, n := 0, max(limit/(bytes/rows), 1); at < rows; at += n {
			chop(b.Rows(axis, rowset.Range{Lo: at, Hi: min(at+n, rows)}), limit, f)
		}
	}
}

// eachBlock calls f with each of the letter's blocks, and its place in the message's data.
func (l *letter) eachBlock(data []byte, f func(packed, b memory.Block)) {
	for _, b := range l.blocks {
		packed := memory.HostBlock(unsafe.Pointer(&data[0]), memory.LayOut(b.ElemSize, b.Rank, b.Len, 0))
		f(packed, b)
		data = data[packed.Bytes():]
	}
}

// messageBuffer is the memory of one wave's messages.
type messageBuffer struct {
	bytes   []byte
	lasting bool         // it is outside the heap
	mapped  []cpu.Memory // behind it and its smaller forerunners
}

// messages returns one for each letter, in memory that the next call reuses.
func (b *messageBuffer) messages(letters []letter) []comm.Message {
	total := 0
	for _, l := range letters {
		total += l.bytes
	}
	if total > len(b.bytes) {
		b.grow(total)
	}
	messages, rest := make([]comm.Message, len(letters)), b.bytes
	for i, l := range letters {
		messages[i], rest = comm.Message{Peer: l.peer, Data: rest[:l.bytes], Lasting: b.lasting}, rest[l.bytes:]
	}
	return messages
}

// grow replaces the memory with more, outside the heap if it is large.
func (b *messageBuffer) grow(bytes int) {
	if bytes >= cpu.ReleaseUnit {
		if m, err := cpu.Alloc(2 * bytes); err == nil { // pages cost nothing until they are used
			b.bytes, b.lasting, b.mapped = memory.BytesAt(m.Data, 2*bytes), true, append(b.mapped, m)
			return
		}
	}
	b.bytes, b.lasting = make([]byte, bytes), false
}

func (b *messageBuffer) free() {
	for i := range b.mapped {
		b.mapped[i].Free()
	}
	*b = messageBuffer{}
}
