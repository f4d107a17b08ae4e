package hybrid

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/troika/troika/internal/runtime/footprint"
)

// maxAnalyses is how many boxes and shapes are remembered for one kernel.
const maxAnalyses = 256

// kernelInfo is what is worked out once for a kernel.
type kernelInfo struct {
	ordered bool
	writes  []bool   // by array
	bins    []int    // the arrays that accumulate
	mask    []uint64 // bits of the scalar block that subscripts read
	dynamic bool     // some of those bits come from *T parameters

	source *Kernel // if it is hand-written
	hand   verdicts

	mu       sync.RWMutex
	analyses map[string]*analysis
}

// analysis is the verdict on a kernel for one box, with given lengths and
// scalars. It never changes.
type analysis struct {
	shapes   []footprint.Shape
	accesses []footprint.Access // all but those to bins
	fills    []bool             // by array: every byte is written and none is read
	err      error
}

// infoFor returns the runtime's record of a call's kernel.
func (rt *Runtime) infoFor(c *call) *kernelInfo {
	k := c.kernel
	if info, ok := rt.kernels.Load(k); ok {
		return info.(*kernelInfo)
	}
	info := &kernelInfo{
		ordered: k.Ordered(), writes: make([]bool, len(k.Arrays)), mask: footprint.ScalarMask(k),
		analyses: map[string]*analysis{}, source: c.hand, hand: verdicts{known: map[placed]*verdict{}},
	}
	for _, a := range k.Accesses {
		info.writes[a.Array] = info.writes[a.Array] || a.Write
	}
	for i, a := range k.Arrays {
		if a.Bins {
			info.bins, info.writes[i] = append(info.bins, i), true
		}
	}
	for _, p := range k.Pointers {
		used := bytesOf(info.mask)[p.Offset : p.Offset+p.Size]
		info.dynamic = info.dynamic || slices.ContainsFunc(used, func(b byte) bool { return b != 0 })
	}
	stored, _ := rt.kernels.LoadOrStore(k, info)
	return stored.(*kernelInfo)
}

// analyse judges a call whose box is not empty, given its scalars.
func (info *kernelInfo) analyse(c *call, scalars []uint64) *analysis {
	key := make([]byte, 0, 256)
	put := func(values ...int) {
		for _, v := range values {
			key = binary.AppendVarint(key, int64(v))
		}
	}
	put(c.box.Lo[0], c.box.Lo[1], c.box.Lo[2], c.box.Hi[0], c.box.Hi[1], c.box.Hi[2], c.box.Checker)
	for _, a := range c.arrays {
		put(slices.Index(c.arrays, a))
		put(a.dims()...)
	}
	for i, mask := range info.mask {
		put(int(scalars[i] & mask))
	}
	info.mu.RLock()
	a := info.analyses[string(key)]
	info.mu.RUnlock()
	if a != nil {
		return a
	}
	a = newAnalysis(c, scalars)
	info.mu.Lock()
	defer info.mu.Unlock()
	if len(info.analyses) >= maxAnalyses {
		clear(info.analyses)
	}
	info.analyses[string(key)] = a
	return a
}

func newAnalysis(c *call, scalars []uint64) *analysis {
	k := c.kernel
	a := &analysis{fills: make([]bool, len(c.arrays)), shapes: make([]footprint.Shape, len(c.arrays))}
	layouts := make([]footprint.Layout, 0, 8)
	for i, array := range c.arrays {
		a.shapes[i], layouts = array.shape, append(layouts, array.dense(nil).Layout)
	}
	a.accesses = footprint.Evaluate(k, c.box, a.shapes, scalars)
	if err := footprint.Prove(k, a.accesses, a.shapes); err != nil {
		a.err = fmt.Errorf("kernel %s: %w: %w", k.Name, ErrRange, err)
		return a
	}
	a.accesses = slices.DeleteFunc(a.accesses, func(x footprint.Access) bool { return k.Arrays[x.Array].Bins })
	a.err = a.checkOverlap(c, layouts, func(i, j int) bool { return c.arrays[i] == c.arrays[j] })
	for _, x := range a.accesses {
		read := func(y footprint.Access) bool { return !y.Write && c.arrays[y.Array] == c.arrays[x.Array] }
		if x.Write && covers(&x, &c.box, &layouts[x.Array]) && !slices.ContainsFunc(a.accesses, read) {
			a.fills[x.Array] = true
		}
	}
	return a
}

// covers reports whether a write is sure to reach every byte of its array. No
// two points write one element, so it is enough to count them.
func covers(x *footprint.Access, box *footprint.Box, l *footprint.Layout) bool {
	whole := x.Size == 0 || x.Size == l.ElemSize
	return x.Unchecked && whole && box.Checker == 0 && box.Points()*x.Elements()*l.ElemSize == l.End()
}

// checkOverlap refuses a call in which two points may meet, looking at each
// pair of its arrays that share memory.
func (a *analysis) checkOverlap(c *call, layouts []footprint.Layout, share func(i, j int) bool) error {
	k := c.kernel
	for i, bins := range k.Arrays {
		for j, other := range k.Arrays {
			if bins.Bins && i != j && share(i, j) {
				return fmt.Errorf("kernel %s: %w: %s accumulates in memory that is also passed as %s; use separate arrays",
					k.Name, ErrOverlap, bins.Name, other.Name)
			}
		}
	}
	for i := range a.accesses {
		for j := range a.accesses {
			x, y := &a.accesses[i], &a.accesses[j]
			if !x.Write || y.Write && j < i || !share(x.Array, y.Array) ||
				!footprint.Collide(&c.box, x, y, &layouts[x.Array], &layouts[y.Array]) {
				continue
			}
			if footprint.Collide(&c.box, x, x, &layouts[x.Array], &layouts[x.Array]) {
				y = x // as in a[at[i]] += v, where no second array would help
			}
			verb, way := "read", "write to a second array and Swap, or sweep a Checker box"
			if y.Write {
				verb, way = "write", "give each point elements of its own, or use accumulate="
			}
			return fmt.Errorf("kernel %s: %w: one point may write an element of %s (%s) that another may %s through %s (%s); %s",
				k.Name, ErrOverlap, k.Arrays[x.Array].Name, k.Sites[x.Site].Pos, verb, k.Arrays[y.Array].Name, k.Sites[y.Site].Pos, way)
		}
	}
	return nil
}
