package ranks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/petermattis/goid"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/verify"
)

var errNetwork = errors.New("the network failed")

// travelling lists the errors that errors.Is finds on every rank.
var travelling = []error{
	context.Canceled, context.DeadlineExceeded,
	errs.ErrClosed, errs.ErrInvalid, errs.ErrRange, errs.ErrOverlap, errs.ErrFault, errs.ErrPoisoned, errs.ErrDevice, errs.ErrBadConfig,
	verify.ErrStale, device.ErrNoMemory, device.ErrLost, fs.ErrNotExist, fs.ErrExist, fs.ErrPermission,
}

const (
	// interruptions has the bits of the errors that only say that a rank was told to stop.
	interruptions = 0b11
	// failed is set for any error.
	failed = 1 << 63
)

// remoteError stands for another rank's error.
type remoteError struct {
	text  string
	kinds uint64 // a bit for each of travelling
}

func (e *remoteError) Error() string { return e.text }

func (e *remoteError) Is(target error) bool {
	i := slices.Index(travelling, target)
	return i >= 0 && e.kinds>>i&1 != 0
}

// subject is what a meeting is about: a digest for the ranks to compare, and words for people.
type subject struct {
	digest
	format string
	args   []any
}

// The digests from which the meetings within a run start.
const (
	endOfFunc digest = 1 + iota
	startOfBatch
	endOfBatch
)

func named(format string, args ...any) subject {
	s := subject{format: format, args: args}
	s.addBytes(fmt.Appendf(nil, format, args...))
	return s
}

func (c *Cluster) Agree(a Act, failure error) error {
	text := a.What
	if a.Numbers != [2]int{} {
		text += fmt.Sprint(" ", a.Numbers)
	}
	if array := a.Array; array != nil && array.ID() != 0 {
		text += fmt.Sprintf(" of array %d", array.ID())
	} else if array != nil {
		text += fmt.Sprintf(" of %v with shape %v", array.Elem, array.Dims())
	}
	s := named("%s", text)
	if a.Data.Rank > 0 {
		s.addContents(&a.Data, a.Array.Elem)
	}
	_, err := c.meet(s, nil, failure)
	return err
}

// Broadcast gives every rank the words of rank 0, or the failure of any. The caller has not entered.
func (c *Cluster) Broadcast(what string, words []uint64, failure error) ([]uint64, error) {
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	if c.self != 0 {
		words = nil
	}
	all, err := c.meet(named("%s", what), words, failure)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// Meetings counts the times that the ranks have met, and says whether the calling goroutine was at the last.
func (c *Cluster) Meetings() (count int64, callers bool) {
	return c.meetings.Load(), c.lastToMeet.Load() == goid.Get()
}

// meet has the ranks meet, and returns each one's words. Everything that they do together
// starts here, with messages that are the same whatever the subject, so no disagreement can
// leave one waiting. An error on any rank is returned on all, along with the words.
func (c *Cluster) meet(s subject, words []uint64, failure error) ([][]uint64, error) {
	if c.broken != nil {
		return nil, c.broken
	}
	c.lastToMeet.Store(c.holder.Load())
	c.meetings.Add(1)
	mine := append(make([]uint64, 0, 2+len(words)), uint64(s.digest), kindsOf(failure))
	if failure != nil {
		mine = comm.AppendText(mine, failure.Error())
	}
	all, err := comm.Gather(c.network, append(mine, words...))
	if err != nil {
		return nil, c.lose(err)
	}
	if other := slices.IndexFunc(all, func(theirs []uint64) bool { return theirs[0] != all[0][0] }); other >= 0 {
		return nil, c.mismatch(s, failure, other)
	}

	// The first error is returned, but an interruption gives way to any other.
	var first error
	onlyInterrupted := true
	for rank, theirs := range all {
		kinds := theirs[1]
		all[rank] = theirs[2:]
		if kinds == 0 {
			continue
		}
		remote := &remoteError{kinds: kinds}
		remote.text, all[rank] = comm.Text(all[rank])
		if interrupted := kinds&interruptions != 0; first == nil || onlyInterrupted && !interrupted {
			first, onlyInterrupted = &errs.RankError{Rank: rank, Err: remote}, interrupted
			if rank == c.self {
				first = &errs.RankError{Rank: rank, Err: failure}
			}
		}
	}
	return all, first
}

func kindsOf(failure error) uint64 {
	if failure == nil {
		return 0
	}
	kinds := uint64(failed)
	for i, kind := range travelling {
		if errors.Is(failure, kind) {
			kinds |= 1 << i
		}
	}
	return kinds
}

// lose ends the cluster if the network has failed.
func (c *Cluster) lose(err error) error {
	if err != nil && c.broken == nil {
		c.broken = fmt.Errorf("%w: %w", errNetwork, err)
	}
	return c.broken
}

// mismatch ends the cluster, and says how another rank differs from rank 0.
func (c *Cluster) mismatch(s subject, failure error, other int) error {
	doing := fmt.Sprintf(s.format, s.args...)
	if failure != nil {
		doing += fmt.Sprintf(" (%v)", failure)
	}
	all, err := comm.Gather(c.network, comm.AppendText(nil, doing))
	if err != nil {
		return c.lose(err)
	}
	first, _ := comm.Text(all[0])
	second, _ := comm.Text(all[other])
	if first == second {
		second = "the same, with other kernels, boxes, arrays, scalars or data"
	}
	c.broken = fmt.Errorf("%w: rank 0 is at %s, and rank %d at %s; every rank must make the same calls in the same order",
		errs.ErrMismatch, first, other, second)
	return c.broken
}
