package profile

import (
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/footprint"
)

// outline is what a chain's calls were at one time. It never changes, and keeps no array alive.
type outline struct {
	calls []callOutline // by row
	needs func() []needs

	cores       int
	inCache     bool     // the arrays fit in the cores' own caches
	swaps       bool     // some call is a Swap
	cyclic      bool     // several steps can run together
	wrapped     []string // names of arrays
	couldBeTemp []string
}

// callOutline describes the largest of a row's calls.
type callOutline struct {
	count  int         // of calls in the row
	kernel *abi.Kernel // nil for a function
	code   uintptr     // of a function

	box       footprint.Box
	order     *footprint.Order
	slots     []int
	shapes    []footprint.Shape
	scalars   []uint64
	generated bool
}

func outlineOf(x *execute.Executor, c *chainRecord) *outline {
	b := x.Chain
	total, _ := b.Bytes()
	out := &outline{calls: make([]callOutline, len(c.rows)), cyclic: b.Cyclic, cores: x.Pool.Cores()}
	out.inCache = total <= x.Thresholds.CoreCache*out.cores
	for i, at := range c.rowOf {
		o := &x.Ops[i]
		if at < 0 {
			out.swaps = out.swaps || o.IsSwap()
			continue
		}
		call := &out.calls[at]
		if call.count++; o.Func != nil {
			call.code = o.Func.Code()
		} else if call.kernel == nil || o.Points > call.box.Points() {
			*call = callOutline{
				count: call.count, kernel: o.Kernel, box: o.Box, order: o.Order,
				slots: o.Slots, scalars: slices.Clone(o.Loaded), generated: o.Hand == nil,
			}
			for _, a := range o.Arrays {
				call.shapes = append(call.shapes, a.Shape)
			}
		}
	}
	for slot := 0; slot < len(b.Arrays) && len(b.Ops) <= maxRows; slot++ {
		if b.Arrays[slot].Home != nil {
			out.wrapped = appendName(out.wrapped, b, slot)
		}
		if b.Arrays[slot].Bytes() > x.Thresholds.CoreCache && b.CouldBeTemp(slot) {
			out.couldBeTemp = appendName(out.couldBeTemp, b, slot)
		}
	}
	out.needs = sync.OnceValue(func() (all []needs) {
		for i := range out.calls {
			all = append(all, needsOf(&out.calls[i]))
		}
		return all
	})
	return out
}

// appendName appends the name that an array has in the first kernel to take it, if any does.
func appendName(names []string, b *chain.Binding, slot int) []string {
	for i := range b.Ops {
		o := &b.Ops[i]
		if arg := slices.Index(o.Slots, slot); arg >= 0 && o.Kernel != nil {
			return append(names, o.Kernel.Name+"'s "+o.Kernel.Arrays[arg].Name)
		}
	}
	return names
}

// routine matches the name of a function that package kernels puts in a chain.
var routine = regexp.MustCompile(`/troika/(kernels\.(?:\(\*?\w+(?:\[\.\.\.\])?\)\.)?\w+)`)

// name returns the kernel's, a library routine's, or where the user's function is.
func (c *callOutline) name() string {
	if c.kernel != nil {
		return c.kernel.Name
	}
	f := runtime.FuncForPC(c.code)
	if f == nil {
		return "Do"
	}
	if match := routine.FindStringSubmatch(f.Name()); match != nil {
		return match[1]
	}
	if method, ok := strings.CutSuffix(f.Name(), "-fm"); ok { // a method value has no line of its own
		return "Do of " + path.Base(method)
	}
	file, line := f.FileLine(c.code)
	return fmt.Sprintf("Do at %s:%d", path.Base(file), line)
}

// isDo reports whether the call is a function of the user's.
func (c *callOutline) isDo() bool { return c.kernel == nil && strings.HasPrefix(c.name(), "Do") }
