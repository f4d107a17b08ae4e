package hybrid

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/comm"
)

// ErrMismatch says that the ranks of a cluster made different calls. From then on
// their runtimes can only be closed.
var ErrMismatch = errors.New("the ranks made different calls")

var errNetwork = errors.New("the network failed")

// RankError is an error that arose on one rank of a cluster. Every rank returns it.
type RankError struct {
	Rank int
	// Err is the error itself on that rank. On the others it has the same text, and
	// matches the same errors of this package, device, context and io/fs.
	Err error
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }
func (e *RankError) Unwrap() error { return e.Err }

// travelling lists the errors that errors.Is finds on every rank.
var travelling = []error{
	context.Canceled, context.DeadlineExceeded,
	ErrClosed, ErrInvalid, ErrRange, ErrOverlap, ErrFault, ErrPoisoned, ErrDevice, ErrBadConfig,
	device.ErrNoMemory, device.ErrLost, fs.ErrNotExist, fs.ErrExist, fs.ErrPermission,
}

// interruptions has the bits of the errors that only say that a rank was told to stop.
const interruptions = 0b11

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

// act is what a rank is doing, as far as all must be doing the same.
type act struct {
	digest uint64
	format string // with args, for people
	args   []any
}

func named(format string, args ...any) act {
	a := act{format: format, args: args}
	a.addBytes(fmt.Appendf(nil, format, args...))
	return a
}

func (a *act) add(values ...int) {
	for _, v := range values {
		h := (a.digest ^ uint64(v)) * 0x9e3779b97f4a7c15
		a.digest = h ^ h>>32 + 1
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (a *act) addBytes(data []byte) {
	if len(data) == 8 {
		a.add(int(binary.LittleEndian.Uint64(data)))
		return
	}
	a.add(len(data), int(crc32.Checksum(data, castagnoli)))
}

// addContents adds the elements of host memory.
func (a *act) addContents(b *block) {
	sum := uint32(0)
	_ = b.eachSpan(0, b.count(), func(_ int, run []byte) error {
		sum = crc32.Update(sum, castagnoli, run)
		return nil
	})
	a.add(int(sum))
}

// agree has the ranks meet, and returns each one's words. Everything that they do
// together starts here, with messages that are the same whatever the act, so no
// disagreement can leave one waiting. An error on any rank is returned on all,
// along with the words. The caller holds mu.
func (c *ranks) agree(a act, words []uint64, failure error) ([][]uint64, error) {
	if c.broken != nil {
		return nil, c.broken
	}
	const failed = 1 << 63
	mine := append(make([]uint64, 0, 2+len(words)), a.digest, 0)
	if failure != nil {
		mine[1] = failed
		for i, kind := range travelling {
			if errors.Is(failure, kind) {
				mine[1] |= 1 << i
			}
		}
		mine = comm.AppendText(mine, failure.Error())
	}
	all, err := comm.Gather(c.network, append(mine, words...))
	if err != nil {
		return nil, c.lose(err)
	}
	if other := slices.IndexFunc(all, func(theirs []uint64) bool { return theirs[0] != all[0][0] }); other >= 0 {
		return nil, c.mismatch(a, failure, other)
	}
	var first *RankError
	grave := false
	for rank, theirs := range all {
		kinds := theirs[1]
		if all[rank] = theirs[2:]; kinds == 0 {
			continue
		}
		remote := &remoteError{kinds: kinds}
		remote.text, all[rank] = comm.Text(all[rank])
		if first == nil || !grave && kinds&interruptions == 0 {
			if first, grave = (&RankError{rank, remote}), kinds&interruptions == 0; rank == c.self {
				first.Err = failure
			}
		}
	}
	if first != nil {
		return all, first
	}
	return all, nil
}

// lose ends the cluster if the network has failed.
func (c *ranks) lose(err error) error {
	if err != nil && c.broken == nil {
		c.broken = fmt.Errorf("%w: %w", errNetwork, err)
	}
	return c.broken
}

// mismatch ends the cluster, and says how another rank differs from rank 0.
func (c *ranks) mismatch(a act, failure error, other int) error {
	doing := fmt.Sprintf(a.format, a.args...)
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
		ErrMismatch, first, other, second)
	return c.broken
}
