package sortplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"

	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortcpu"
	"github.com/troika/troika/kernels/internal/sortgpu"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// GroupBy lists in order the indices of keys, group by group, and sets starts to where each group
// begins. It changes neither if it finds a stray key.
func GroupBy(ctx context.Context, rt *direct.Runtime, order, starts, keys Operand[int32]) (sortgpu.Stray, error) {
	g := &grouping{order: order, starts: starts, keys: keys}
	err := runUnlessSmall(ctx, rt, g)
	return g.stray, err
}

// grouping is a task.
type grouping struct {
	undivided
	order, starts, keys Operand[int32]
	stray               sortgpu.Stray
}

func (g *grouping) items() int                { return len(g.keys.Words) }
func (g *grouping) groups() int               { return len(g.starts.Words) - 1 }
func (g *grouping) has(d *direct.Device) bool { return g.keys.at(d) }

func (g *grouping) moved(d *direct.Device) int {
	return g.keys.toRead(d) + g.order.toWrite(d) + g.starts.toWrite(d)
}

func (g *grouping) class() class {
	pattern := fmt.Sprintf("under 2^%d groups", bits.Len(uint(g.groups())))
	return class{op: "grouping", keyBits: 32, keys: bits.Len(uint(g.items())), pattern: pattern}
}

func (g *grouping) variants(*direct.Device) []Variant { return []Variant{Counting} }

func (g *grouping) guess(c class, d *direct.Device, _ Variant) float64 {
	work := float64(g.items()+g.groups()) * nano
	if d != nil {
		return work * float64(3+bits.Len(uint(g.groups()))/8) / float64(max(d.Info.Units, 1))
	}
	return work * 3 / float64(c.cores)
}

func (g *grouping) program(Variant) (sortgpu.Program, error) {
	return sortgpu.Program{Family: sortgpu.GroupKernels, KeyBits: 32, ValueBits: 32}, nil
}

func (g *grouping) onHost(_ context.Context, rt *direct.Runtime, _ Variant) error {
	if err := g.keys.gather(); err != nil {
		return err
	}
	at := sortcpu.GroupBy(rt, g.order.Words, g.starts.Words, g.keys.Words)
	if g.stray = (sortgpu.Stray{At: int32(at)}); at != sortcpu.NoStray {
		g.stray.Key = g.keys.Words[at]
		return nil
	}
	g.order.wrote(nil)
	g.starts.wrote(nil)
	return nil
}

func (g *grouping) onDevice(ctx context.Context, rt *direct.Runtime, k kernels, _ Variant) error {
	return rt.Use(ctx, k.on, func(t *direct.Turn) error {
		keys, e1 := g.keys.place(t, true)
		order, e2 := g.order.place(t, false)
		starts, e3 := g.starts.place(t, false)
		err := cmp.Or(e1, e2, e3)
		if err != nil {
			return err
		}
		g.stray, err = newRun(k, t, sortkey.CodeOf[int32, uint32]()).GroupBy(ctx, order, starts, keys, g.items(), g.groups())
		if errors.Is(err, sortgpu.ErrCorrupt) {
			g.order.discard(k.on)
			g.starts.discard(k.on)
		}
		if err != nil || g.stray.At >= 0 {
			return err
		}
		return cmp.Or(g.order.deliver(t, k.on, order, g.items()), g.starts.deliver(t, k.on, starts, g.groups()+1))
	})
}

// sampleGroups takes two passes of the radix sort.
const sampleGroups = 3001

func (g *grouping) sample(n int) task {
	keys := randomKeys[int32](n, 1)
	for i, key := range keys {
		keys[i] = int32(uint32(key) % sampleGroups)
	}
	return &grouping{order: Slice(make([]int32, n)), starts: Slice(make([]int32, sampleGroups+1)), keys: Slice(keys)}
}

func (g *grouping) differs(want task) error {
	w := want.(*grouping)
	return cmp.Or(firstDifference("start", g.starts, w.starts), firstDifference("index", g.order, w.order))
}
