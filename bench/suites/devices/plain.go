package devices

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"time"
	"unsafe"

	"github.com/troika/troika/device"
)

const (
	warp       = 32
	smallBytes = 16
)

// plain runs a twin through a driver, with no runtime.
type plain struct {
	*twin
	n     int
	first []byte // the state at the start
	block [3]int

	queue               device.Queue
	program             device.Program
	functions           map[string]device.Function
	state, other, small device.Buffer
	err                 error // of the first launch that failed
	cleanup             []func() error
}

func newPlain(found device.Found, t *twin, n int, first []byte) (_ *plain, err error) {
	p := &plain{twin: t, n: n, first: first, block: [3]int{warp, 8, 1}, functions: map[string]device.Function{}}
	if t.rank == 1 {
		p.block[1] = 1
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	dev, err := found.Open()
	if err != nil {
		return nil, err
	}
	p.cleanup = append(p.cleanup, dev.Close)
	for buffer, bytes := range map[*device.Buffer]int{&p.state: len(first), &p.other: len(first), &p.small: smallBytes} {
		if *buffer, err = dev.Alloc(bytes); err != nil {
			return nil, err
		}
		p.cleanup = append(p.cleanup, (*buffer).Free)
	}
	if p.program, err = dev.Compile(dialectSource + t.source); err != nil {
		return nil, err
	}
	p.cleanup = append(p.cleanup, p.program.Free)
	if p.queue, err = dev.NewQueue(); err != nil {
		return nil, err
	}
	p.cleanup = append(p.cleanup, p.queue.Close)
	return p, p.reset()
}

func (p *plain) close() {
	for i := len(p.cleanup) - 1; i >= 0; i-- {
		_ = p.cleanup[i]() // the measurement is over
	}
}

func (p *plain) whole() device.Rect {
	bytes := len(p.first)
	return device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes}
}

// reset puts the first state in both large buffers, and clears the small one.
func (p *plain) reset() error {
	p.err = errors.Join(
		p.queue.Upload(p.state, unsafe.Pointer(&p.first[0]), p.whole()),
		p.queue.Copy(p.other, p.state, p.whole()),
		p.queue.Zero(p.small, 0, smallBytes))
	if p.start != nil {
		p.start(p)
	}
	return cmp.Or(p.err, p.queue.Wait())
}

func (p *plain) read() ([]byte, error) {
	state := make([]byte, len(p.first))
	if err := p.queue.Download(unsafe.Pointer(&state[0]), p.state, p.whole()); err != nil {
		return nil, err
	}
	return state, p.queue.Wait()
}

func (p *plain) advance(steps int) error {
	for range steps {
		p.step(p)
	}
	return cmp.Or(p.err, p.queue.Wait())
}

func (p *plain) overGrid(kernel string, ny, nx int, buffers ...device.Buffer) {
	p.launch(kernel, [3]int{(nx-1)/p.block[0] + 1, (ny-1)/p.block[1] + 1, 1}, p.block, buffers)
}

func (p *plain) overLine(kernel string, buffers ...device.Buffer) {
	p.launch(kernel, [3]int{(p.n-1)/p.block[0] + 1, 1, 1}, [3]int{p.block[0], 1, 1}, buffers)
}

// launch passes the buffers, and then n.
func (p *plain) launch(kernel string, grid, block [3]int, buffers []device.Buffer) {
	if p.err == nil && p.functions[kernel] == nil {
		p.functions[kernel], p.err = p.program.Function(kernel)
	}
	if p.err != nil {
		return
	}
	l := device.Launch{Function: p.functions[kernel], Grid: grid, Block: block}
	for _, b := range buffers {
		l.Args = append(l.Args, device.Arg{Buffer: b})
	}
	l.Args = append(l.Args, device.Arg{Value: binary.LittleEndian.AppendUint32(nil, uint32(p.n))})
	p.err = p.queue.Launch(&l)
}

// chooseBlock tries every block of a warp to most threads whose sides are powers
// of two, with at least a warp along a row, and keeps the fastest.
func (p *plain) chooseBlock(most, steps int) error {
	if err := p.advance(1); err != nil {
		return err
	}
	for _, f := range p.functions {
		most = min(most, f.MaxBlock())
	}
	best, least := p.block, time.Duration(math.MaxInt64)
	for threads := warp; threads <= most; threads *= 2 {
		for x := threads; x >= warp && (x == threads || p.rank > 1); x /= 2 {
			p.block = [3]int{x, threads / x, 1}
			if err := p.advance(1); err != nil {
				return err
			}
			start := time.Now()
			if err := p.advance(steps); err != nil {
				return err
			}
			if took := time.Since(start); took < least {
				best, least = p.block, took
			}
		}
	}
	p.block = best
	return nil
}
