package sortplan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortcpu"
	"github.com/troika/troika/kernels/internal/sortgpu"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// Small is the number of keys below which planning costs more than it could save.
const Small = 1 << 15

// Sort sorts keys. If there are values it moves them too, and is stable.
func Sort[W, V sortkey.Word](ctx context.Context, rt *direct.Runtime, keys Operand[W], values Operand[V], c sortkey.Code[W], named Variant) error {
	s := &sorting[W, V]{keys: keys, values: values, code: c}
	switch mayStay, err := rt.Check(); {
	case err != nil:
		return err
	case s.items() < 2:
		return errors.Join(keys.gather(), values.gather()) // which reports poison
	case mayStay && s.items() < Small && s.has(nil):
		return s.onHost(ctx, rt, named)
	}
	return run(ctx, rt, s, named)
}

// sorting is a task.
type sorting[W, V sortkey.Word] struct {
	keys   Operand[W]
	values Operand[V]
	code   sortkey.Code[W]
	survey sortcpu.Survey
}

func (s *sorting[W, V]) items() int   { return len(s.keys.Words) }
func (s *sorting[W, V]) paired() bool { return len(s.values.Words) > 0 }

func (s *sorting[W, V]) has(d *direct.Device) bool {
	return s.keys.at(d) && (!s.paired() || s.values.at(d))
}

func (s *sorting[W, V]) moved(d *direct.Device) int {
	return s.keys.toRead(d) + s.keys.toWrite(d) + s.values.toRead(d) + s.values.toWrite(d)
}

func (s *sorting[W, V]) class() class {
	c := class{op: "sort", keyBits: sortkey.Bits[W](), keys: bits.Len(uint(s.items())), pattern: "unseen"}
	if s.paired() {
		c.op, c.valueBits = "sort of pairs", sortkey.Bits[V]()
	}
	if s.survey.Bytes = c.keyBits / 8; !s.keys.at(nil) {
		return c
	}
	switch s.survey = sortcpu.SurveyOf(s.keys.Words, s.code); {
	case s.survey.Monotone:
		c.pattern = "monotone"
	case s.survey.Repeats:
		c.pattern = "repeating"
	case s.survey.Bytes <= c.keyBits/16:
		c.pattern = "narrow"
	default:
		c.pattern = "wide"
	}
	return c
}

// Shell sort is never the fastest, and on the CPU has no bound near n log n.
func (s *sorting[W, V]) variants(d *direct.Device) []Variant {
	if d != nil && s.paired() {
		return []Variant{Radix}
	}
	return []Variant{Quick, Radix}
}

func (s *sorting[W, V]) guess(c class, d *direct.Device, v Variant) float64 {
	n, levels, width := float64(s.items()), float64(c.keys), float64(c.keyBits+c.valueBits)/32
	if d != nil {
		pass := n * width * 0.5 * nano / float64(max(d.Info.Units, 1))
		if v == Radix {
			return pass * float64(c.keyBits/8+1)
		}
		return levels * (pass + perDeviceUse/2)
	}
	n *= nano / float64(c.cores)
	switch {
	case v == Radix:
		return n * (2 + width) * float64(s.survey.Bytes+1)
	case s.survey.Monotone:
		return n
	case s.survey.Repeats:
		levels /= 3
	}
	if s.paired() {
		n *= 1.5
	}
	if sortcpu.Vectorised() {
		return n * levels * width / 8
	}
	return n * levels
}

func (s *sorting[W, V]) program(v Variant) (sortgpu.Program, error) {
	p := sortgpu.Program{Family: sortgpu.Family(v), KeyBits: sortkey.Bits[W]()}
	if s.paired() {
		p.ValueBits = sortkey.Bits[V]()
	}
	if uint64(s.items()) > sortgpu.MaxKeys {
		return p, fmt.Errorf("%d keys are over an accelerator's limit of %d; let the CPU sort them", s.items(), uint64(sortgpu.MaxKeys))
	}
	return p, nil
}

// Dividing is a partition, which is not stable.
func (s *sorting[W, V]) dividing() float64 {
	if s.paired() {
		return math.Inf(1)
	}
	return perByteMoved * float64(s.keys.bytes()/2+s.keys.toRead(nil))
}

// divide gives each site a range of ranks, so that nothing is left to merge.
func (s *sorting[W, V]) divide(rt *direct.Runtime, shares []float64) (tasks []task, err error) {
	if err := s.keys.gather(); err != nil {
		return nil, err
	}
	s.keys.wrote(nil)
	rest := Slice(s.keys.Words)
	for ; len(shares) > 1; shares = shares[1:] {
		front, back := rest.halves(sortcpu.Divide(rt, rest.Words, s.code, firstShare(shares)))
		tasks, rest = append(tasks, &sorting[W, V]{keys: front, code: s.code}), back
	}
	return append(tasks, &sorting[W, V]{keys: rest, code: s.code}), nil
}

func (s *sorting[W, V]) onHost(ctx context.Context, rt *direct.Runtime, v Variant) error {
	if err := errors.Join(s.keys.gather(), s.values.gather()); err != nil {
		return err
	}
	s.keys.wrote(nil)
	s.values.wrote(nil)
	switch {
	case v == Radix:
		return sortcpu.Radix(ctx, rt, s.keys.Words, s.values.Words, s.code)
	case v == Shell:
		return sortcpu.Shell(ctx, rt, s.keys.Words, s.code)
	case s.paired():
		return sortcpu.QuickPairs(ctx, rt, s.keys.Words, s.values.Words, s.code)
	}
	return sortcpu.Quick(ctx, rt, s.keys.Words, s.code)
}

func (s *sorting[W, V]) onDevice(ctx context.Context, rt *direct.Runtime, k kernels, v Variant) error {
	if s.paired() && s.keys.stays() != s.values.stays() { // they must succeed or fail as one
		if err := errors.Join(s.keys.gather(), s.values.gather()); err != nil {
			return err
		}
		s.keys.wrote(nil)
		s.values.wrote(nil)
		s = &sorting[W, V]{keys: Slice(s.keys.Words), values: Slice(s.values.Words), code: s.code}
	}
	return rt.Use(ctx, k.on, func(t *direct.Turn) error {
		var values device.Buffer
		keys, err := s.keys.place(t, true)
		if err == nil && s.paired() {
			values, err = s.values.place(t, true)
		}
		if err != nil {
			return err
		}
		switch r := newRun(k, t, s.code); v {
		case Radix:
			err = r.Radix(ctx, keys, values, s.items())
		case Shell:
			err = r.Shell(ctx, keys, s.items())
		default:
			err = r.Quick(ctx, keys, s.items())
		}
		switch {
		case s.keys.stays():
			s.settle(k.on, err)
		case err == nil:
			err = s.fetch(rt, t, keys, values)
		}
		return err
	})
}

// settle records where the contents of arrays are, once a device has tried to sort them.
func (s *sorting[W, V]) settle(d *direct.Device, failure error) {
	lost := errors.Is(failure, sortgpu.ErrCorrupt) || failure != nil && s.has(nil)
	for _, a := range []*direct.Array{s.keys.array, s.values.array} {
		switch {
		case a == nil:
		case lost:
			a.Discard(d)
		default:
			a.Wrote(d)
		}
	}
}

// fetch brings sorted slices back. They come by way of scratch, since a copy
// that failed half way would leave no permutation.
func (s *sorting[W, V]) fetch(rt *direct.Runtime, t *direct.Turn, keys, values device.Buffer) error {
	newKeys, free, err := download(t, keys, s.keys)
	if err != nil {
		return err
	}
	defer free()
	if s.paired() {
		newValues, free, err := download(t, values, s.values)
		if err != nil {
			return err
		}
		defer free()
		sortcpu.Copy(rt, s.values.Words, newValues)
		s.values.wrote(nil)
	}
	sortcpu.Copy(rt, s.keys.Words, newKeys)
	s.keys.wrote(nil)
	return nil
}

func download[W sortkey.Word](t *direct.Turn, b device.Buffer, like Operand[W]) (words []W, free func(), err error) {
	if words, free, err = sortcpu.Scratch[W](len(like.Words)); err == nil {
		if err = t.Download(Slice(words).data(), b, like.bytes()); err != nil {
			free()
		}
	}
	return words, free, err
}
