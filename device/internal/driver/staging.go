package driver

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/troika/troika/device"
)

const (
	segments     = 4
	segmentBytes = 2 << 20
	cacheLine    = 64
)

// ring stages a stream's copies in pinned memory, so that no driver ever holds
// a pointer to Go's. Small copies pack into one segment. A large one goes round
// the ring, the host working on one segment while the device moves the others.
type ring struct {
	stream  Stream
	segs    [segments]segment // each pinned when first needed
	current int
}

type segment struct {
	pinned  Pinned
	used    int
	marked  bool      // full, with the end of its copies marked in the stream
	arrived []arrival // downloads still to hand over
}

// arrival is a copy from a segment to the caller's memory.
type arrival struct {
	dst  unsafe.Pointer
	rect device.Rect
}

func (g *ring) upload(dst uintptr, src unsafe.Pointer, r device.Rect) error {
	return g.pieces(r, func(s *segment, piece device.Rect) error {
		in, out := throughSegment(piece, s.used)
		copyRows(s.pinned.Data(), src, in)
		return copyRect(g.stream, Place{Memory: dst}, Place{Host: s.pinned.Data()}, out)
	})
}

func (g *ring) download(dst unsafe.Pointer, src uintptr, r device.Rect) error {
	return g.pieces(r, func(s *segment, piece device.Rect) error {
		in, out := throughSegment(piece, s.used)
		if err := copyRect(g.stream, Place{Host: s.pinned.Data()}, Place{Memory: src}, in); err != nil {
			return err
		}
		s.arrived = append(s.arrived, arrival{dst, out})
		return nil
	})
}

// throughSegment splits a copy into one that packs its rows at an offset in a
// segment, and one that unpacks them.
func throughSegment(r device.Rect, offset int) (in, out device.Rect) {
	in, out = r, r
	in.DstOffset, in.DstPitch = offset, r.Width
	out.SrcOffset, out.SrcPitch = offset, r.Width
	return in, out
}

// pieces cuts r into parts, each of which fits a segment from its used mark.
func (g *ring) pieces(r device.Rect, move func(*segment, device.Rect) error) error {
	for column := 0; column < r.Width; column += segmentBytes {
		width := min(r.Width-column, segmentBytes)
		for row := 0; row < r.Rows; {
			s, err := g.reserve(width)
			if err != nil {
				return err
			}
			rows := min(r.Rows-row, (segmentBytes-s.used)/width)
			err = move(s, part(r, row, rows, column, width))
			s.used += (rows*width + cacheLine - 1) &^ (cacheLine - 1) // even a failure may have queued some rows
			if err != nil {
				return err
			}
			row += rows
		}
	}
	return nil
}

// reserve returns a segment with room for bytes.
func (g *ring) reserve(bytes int) (*segment, error) {
	s := &g.segs[g.current]
	if s.used+bytes > segmentBytes {
		if err := s.pinned.Mark(); err != nil {
			return nil, err
		}
		s.marked = true
		g.current = (g.current + 1) % segments
		s = &g.segs[g.current]
	}
	if s.pinned == nil {
		pinned, err := g.stream.Pin(segmentBytes)
		if err != nil {
			return nil, err
		}
		s.pinned = pinned
	}
	return s, s.reclaim()
}

// wait empties the stream and hands over the downloads, oldest first.
func (g *ring) wait() error {
	for i := 1; i < segments; i++ {
		if err := g.segs[(g.current+i)%segments].reclaim(); err != nil {
			return err
		}
	}
	if err := g.stream.Wait(); err != nil {
		return asLost(err)
	}
	g.segs[g.current].deliver()
	g.current = 0
	return nil
}

// reclaim waits until the device is done with a full segment.
func (s *segment) reclaim() error {
	if !s.marked {
		return nil
	}
	if err := s.pinned.Await(); err != nil {
		return asLost(err)
	}
	s.deliver()
	return nil
}

func (s *segment) deliver() {
	for _, a := range s.arrived {
		copyRows(a.dst, s.pinned.Data(), a.rect)
	}
	clear(s.arrived)
	s.arrived, s.used, s.marked = s.arrived[:0], 0, false
}

func (g *ring) free() error {
	var err error
	for i, s := range g.segs {
		if s.pinned != nil {
			err = errors.Join(err, s.pinned.Free())
		}
		g.segs[i] = segment{}
	}
	return err
}

// asLost turns a failed wait into the loss of the device: there is no telling
// which of the queued work has run.
func asLost(err error) error {
	if errors.Is(err, device.ErrLost) {
		return err
	}
	return fmt.Errorf("%w: %s", device.ErrLost, err.Error())
}

func copyRows(dst, src unsafe.Pointer, r device.Rect) {
	for row := range r.Rows {
		copy(unsafe.Slice((*byte)(unsafe.Add(dst, r.DstOffset+row*r.DstPitch)), r.Width),
			unsafe.Slice((*byte)(unsafe.Add(src, r.SrcOffset+row*r.SrcPitch)), r.Width))
	}
}
