package driver

import (
	"errors"
	"fmt"

	"github.com/troika/troika/device"
)

// Peer is a Stream that can copy from the memory of another device's.
type Peer interface {
	// Reach enables that. Its error wraps errors.ErrUnsupported if the devices have no link.
	Reach(other Stream) error
	// CopyFrom may return ErrShape if r has more than one row.
	CopyFrom(other Stream, dst, src uintptr, r device.Rect) error
	// Signal notes the end of the stream, and Follow holds back a stream's later work until
	// another has reached its last signal.
	Signal() error
	Follow(other Stream) error
}

// peers returns the queue behind another, and the streams of both, if they can be linked.
func (q *queue) peers(other device.Queue) (from *queue, mine, theirs Peer, err error) {
	inner, ok := other.(interface{ base() *queue })
	if ok {
		from = inner.base()
		mine, _ = q.stream.(Peer)
		theirs, _ = from.stream.(Peer)
	}
	if mine == nil || theirs == nil || from.dev == q.dev {
		return nil, nil, nil, fmt.Errorf("%s: copying from another device: %w", q.dev.info.ID(), errors.ErrUnsupported)
	}
	return from, mine, theirs, nil
}

func (q *queue) base() *queue { return q }

func (q *queue) Reach(other device.Queue) error {
	from, mine, _, err := q.peers(other)
	if err != nil {
		return err
	}
	return q.do(func() error { return mine.Reach(from.stream) })
}

func (q *queue) CopyFrom(other device.Queue, dst, src device.Buffer, rects []device.Rect) error {
	from, mine, theirs, err := q.peers(other)
	if err != nil {
		return err
	}
	if err := from.do(theirs.Signal); err != nil {
		return fmt.Errorf("the source of a copy: %s", err.Error()) // it is not this device that may be lost
	}
	err = q.do(func() error {
		if err := mine.Follow(from.stream); err != nil {
			return err
		}
		return q.copyFrom(from, mine, dst, src, rects)
	})
	// Even after a failure some copies may be queued, and the source must not change under them.
	if q.do(mine.Signal) != nil || from.do(func() error { return theirs.Follow(q.stream) }) != nil {
		err = errors.Join(err, errors.New("a copy's source cannot be made to wait for it"), q.Wait())
	}
	return err
}

func (q *queue) copyFrom(from *queue, mine Peer, dst, src device.Buffer, rects []device.Rect) error {
	to, err := q.dev.own(dst)
	if err != nil {
		return err
	}
	source, err := from.dev.own(src)
	if err != nil {
		return err
	}
	for _, r := range rects {
		if r, err = checkRect(r, to.size, source.size); err == nil && r.Rows > 0 {
			err = byRowsIfNeeded(r, func(r device.Rect) error { return mine.CopyFrom(from.stream, to.memory, source.memory, r) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
