package sortplan

import (
	"context"
	"errors"
	"math/bits"

	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortcpu"
	"github.com/troika/troika/kernels/internal/sortgpu"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// few is the number of lookups below which planning costs more than it could save.
const few = 1 << 11

// Searches is a batch of lookups. It is a task.
type Searches[W sortkey.Word] struct {
	Keys, Wanted Operand[W]
	At           Operand[int]
	Code         sortkey.Code[W]
	Nodes        Operand[W] // of a tree that is already built, if any
}

// Search does the lookups.
func Search[W sortkey.Word](ctx context.Context, rt *direct.Runtime, s Searches[W], named Variant) error {
	switch mayStay, err := rt.Check(); {
	case err != nil || s.items() == 0:
		return err
	case mayStay && s.items() < few && s.has(nil):
		return s.onHost(ctx, rt, named)
	}
	return run(ctx, rt, new(s), named)
}

func (s *Searches[W]) items() int                { return len(s.Wanted.Words) }
func (s *Searches[W]) built() bool               { return len(s.Nodes.Words) > 0 }
func (s *Searches[W]) has(d *direct.Device) bool { return s.Keys.at(d) && (d != nil || s.Wanted.at(d)) }

func (s *Searches[W]) moved(d *direct.Device) int {
	bytes := s.Wanted.toRead(d) + s.At.toWrite(d)
	if s.Keys.stays() && d != nil { // one upload serves many batches
		return bytes + s.Keys.toRead(d)/16
	}
	return bytes + s.Keys.toRead(d)
}

func (s *Searches[W]) class() class {
	c := class{op: "search", keyBits: sortkey.Bits[W](), keys: bits.Len(uint(len(s.Keys.Words))), lookups: bits.Len(uint(s.items()))}
	switch {
	case s.built():
		c.pattern = "indexed"
	case !s.Keys.at(nil):
		c.pattern = "unseen"
	case sortcpu.Even(s.Keys.Words, s.Code):
		c.pattern = "even"
	default:
		c.pattern = "uneven"
	}
	return c
}

func (s *Searches[W]) variants(*direct.Device) []Variant {
	return []Variant{Binary, Interpolation, Tree}
}

func (s *Searches[W]) guess(c class, d *direct.Device, v Variant) float64 {
	probes := float64(c.keys + 1) // or what costs as much
	switch {
	case v == Interpolation && c.pattern == "even":
		probes = min(2*probes, 22)
	case v == Interpolation:
		probes *= 3
	case v == Tree && d == nil && sortcpu.Vectorised():
		probes /= 4
	case v == Tree:
		probes *= 0.8
	}
	probes *= float64(s.items())
	if v == Tree && !s.built() {
		probes += 500 + 2*float64(s.Keys.bytes()/sortkey.NodeBytes)
	}
	if d != nil {
		return probes * nano / float64(max(d.Info.Units, 1))
	}
	return probes * 2 * nano / float64(c.cores)
}

func (s *Searches[W]) program(Variant) (sortgpu.Program, error) {
	return sortgpu.Program{Family: sortgpu.SearchKernels, KeyBits: sortkey.Bits[W]()}, nil
}

func (s *Searches[W]) dividing() float64 {
	return perDeviceUse + perByteMoved*float64(s.Wanted.toRead(nil))
}

func (s *Searches[W]) divide(_ *direct.Runtime, shares []float64) (tasks []task, err error) {
	if err := s.Wanted.gather(); err != nil {
		return nil, err
	}
	s.At.wrote(nil)
	for rest := *s; len(shares) > 0; shares = shares[1:] {
		front, n := rest, int(firstShare(shares)*float64(rest.items()))
		front.Wanted, rest.Wanted = rest.Wanted.halves(n)
		front.At, rest.At = rest.At.halves(n)
		tasks = append(tasks, &front)
	}
	return tasks, nil
}

func (s *Searches[W]) onHost(ctx context.Context, rt *direct.Runtime, v Variant) error {
	if err := errors.Join(s.Keys.gather(), s.Wanted.gather(), s.Nodes.gather()); err != nil {
		return err
	}
	keys, code := s.Keys.Words, s.Code
	if v == Auto { // there are few
		s.At.wrote(nil)
		sortcpu.Binary(keys, code, s.Wanted.Words, s.At.Words)
		return nil
	}
	search := func(wanted []W, at []int) { sortcpu.Binary(keys, code, wanted, at) }
	switch v {
	case Interpolation:
		search = func(wanted []W, at []int) { sortcpu.Interpolation(keys, code, wanted, at) }
	case Tree:
		levels, words := sortkey.Levels[W](len(keys))
		tree := sortcpu.Tree[W]{Keys: keys, Code: s.Code, Nodes: s.Nodes.Words, Levels: levels}
		if !s.built() {
			nodes, free, err := sortcpu.Scratch[W](words)
			if err != nil {
				return err
			}
			defer free()
			tree.Nodes = nodes
			tree.Build(rt)
		}
		search = tree.Search
	}
	s.At.wrote(nil)
	return sortcpu.Lookups(ctx, rt, keys, code, s.Wanted.Words, s.At.Words, search)
}

func (s *Searches[W]) onDevice(ctx context.Context, rt *direct.Runtime, k kernels, v Variant) error {
	return rt.Use(ctx, k.on, func(t *direct.Turn) (err error) {
		l := sortgpu.Lookups{N: len(s.Keys.Words), Count: s.items()}
		if l.Keys, err = s.Keys.place(t, true); err != nil {
			return err
		}
		if l.Wanted, err = s.Wanted.place(t, true); err != nil {
			return err
		}
		if l.At, err = s.At.place(t, false); err != nil {
			return err
		}
		if s.built() {
			if l.Nodes, err = s.Nodes.place(t, true); err != nil {
				return err
			}
		}
		switch r := newRun(k, t, s.Code); v {
		case Interpolation:
			err = r.Interpolation(l)
		case Tree:
			err = r.Tree(l)
		default:
			err = r.Binary(l)
		}
		switch {
		case err == nil && s.At.stays():
			s.At.wrote(k.on)
		case err == nil:
			s.At.wrote(nil)
			err = t.Download(s.At.data(), l.At, s.At.bytes())
		case errors.Is(err, sortgpu.ErrCorrupt) && s.At.stays():
			s.At.array.Discard(k.on)
		}
		return err
	})
}
