package devices

import (
	_ "embed"
	"encoding/binary"
	"math"
	"time"
	"unsafe"

	"github.com/troika/troika/device"
)

//go:embed c/heat.cl
var heatSource string

// plain runs a hand-written heat kernel through a driver, with no runtime.
type plain struct {
	n       int
	queue   device.Queue
	heat    device.Function
	u, next device.Buffer
	cleanup []func() error
}

func newPlain(found device.Found, n int) (_ *plain, err error) {
	p := &plain{n: n}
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
	for _, buffer := range []*device.Buffer{&p.u, &p.next} {
		if *buffer, err = dev.Alloc(8 * n * n); err != nil {
			return nil, err
		}
		p.cleanup = append(p.cleanup, (*buffer).Free)
	}
	program, err := dev.Compile(heatSource)
	if err != nil {
		return nil, err
	}
	p.cleanup = append(p.cleanup, program.Free)
	if p.heat, err = program.Function("heat"); err != nil {
		return nil, err
	}
	if p.queue, err = dev.NewQueue(); err != nil {
		return nil, err
	}
	p.cleanup = append(p.cleanup, p.queue.Close)
	return p, nil
}

func (p *plain) close() {
	for i := len(p.cleanup) - 1; i >= 0; i-- {
		_ = p.cleanup[i]() // the measurement is over
	}
}

func (p *plain) whole() device.Rect {
	bytes := 8 * p.n * p.n
	return device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes}
}

// write sets both grids.
func (p *plain) write(u []float64) error {
	if err := p.queue.Upload(p.u, unsafe.Pointer(&u[0]), p.whole()); err != nil {
		return err
	}
	return p.copies(1)
}

func (p *plain) read(u []float64) error {
	if err := p.queue.Download(unsafe.Pointer(&u[0]), p.u, p.whole()); err != nil {
		return err
	}
	return p.queue.Wait()
}

// copies copies one grid to the other that many times.
func (p *plain) copies(times int) error {
	for range times {
		if err := p.queue.Copy(p.next, p.u, p.whole()); err != nil {
			return err
		}
	}
	return p.queue.Wait()
}

func (p *plain) advance(block [3]int, steps int) error {
	n := binary.LittleEndian.AppendUint32(nil, uint32(p.n))
	for range steps {
		err := p.queue.Launch(&device.Launch{
			Function: p.heat, Block: block,
			Grid: [3]int{(p.n + block[0] - 1) / block[0], (p.n + block[1] - 1) / block[1], 1},
			Args: []device.Arg{{Buffer: p.next}, {Buffer: p.u}, {Value: n}},
		})
		if err != nil {
			return err
		}
		p.u, p.next = p.next, p.u
	}
	return p.queue.Wait()
}

// bestBlock tries every block of 64 to most threads whose sides are powers of
// two, with at least a warp along a row.
func (p *plain) bestBlock(most, steps int) (best [3]int, err error) {
	least := time.Duration(math.MaxInt64)
	for threads := 64; threads <= min(most, p.heat.MaxBlock()); threads *= 2 {
		for x := 32; x <= threads; x *= 2 {
			block := [3]int{x, threads / x, 1}
			if err := p.advance(block, 1); err != nil {
				return best, err
			}
			start := time.Now()
			if err := p.advance(block, steps); err != nil {
				return best, err
			}
			if took := time.Since(start); took < least {
				best, least = block, took
			}
		}
	}
	return best, nil
}
