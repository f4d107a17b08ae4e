package hybrid

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/troika/troika/device/cpu"
)

// newStore returns zeroed memory for the array. A rank of a cluster needs to have
// room only for its share.
func (a *array) newStore() (*store, error) {
	c := a.rt.ranks
	if c == nil {
		return newStore(a.elemSize, a.rank, a.shape)
	}
	b := block{Layout: layOut(a.elemSize, a.rank, a.shape, 64)}
	memory, err := cpu.Reserve(b.bytes(), b.bytes()/c.size)
	if err != nil {
		return nil, err
	}
	return &store{block: hostBlock(memory.Data, b.Layout), memory: memory, axis: uncut}, nil
}

// admit has the ranks agree on a new array. If any could not make it, none keeps it.
func (c *ranks) admit(by string, a *array, failure error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	making := named("%s of %v with shape %v", by, a.elem, a.dims())
	if failure == nil && by != "NewArray" {
		making.addContents(&a.store.block)
	}
	_, err := c.agree(making, nil, failure)
	if err != nil && failure == nil {
		a.store.free()
	}
	return err
}

// writeOnRanks is write on a cluster, where each rank passes the same data.
func (a *array) writeOnRanks(from block) error {
	var data act
	data.addContents(&from)
	return a.visit(fmt.Sprintf("Write (checksum %x)", data.digest), true, func(s *store) error {
		s.renew()
		s.spread.held = nil
		a.rt.copyBlock(s.block, from, false)
		return nil
	})
}

// encodeOnRanks is encode on a cluster, where each rank's writer gets every element.
func (a *array) encodeOnRanks(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, min(streamBuffer, a.len()*a.elemSize))
	if err := a.stream(0, a.len(), func(_ int, run []byte) error {
		_, err := buffered.Write(run)
		return err
	}); err != nil {
		return err
	}
	return a.rt.Agree("the end of Encode", buffered.Flush())
}

// decodeOnRanks is decode on a cluster, where each rank reads every element and
// keeps those that it owns.
func (a *array) decodeOnRanks(r io.Reader) error {
	bytes, read := a.len()*a.elemSize, 0
	buffered := bufio.NewReaderSize(io.LimitReader(r, int64(bytes)), min(streamBuffer, bytes))
	take := func(at int, run []byte) error {
		_, err := buffered.Discard(at*a.elemSize - read)
		if read = at*a.elemSize + len(run); err == nil {
			_, err = io.ReadFull(buffered, run)
		}
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	if err := a.writeOwned(take); err != nil {
		return err
	}
	return a.visit("Decode", true, func(*store) error { return take(a.len(), nil) })
}
