package launch

import (
	"iter"
	"math/bits"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/reduce"
)

// Whatever its box, a reduction has at most maxNodes full blocks, and at most
// maxSubtrees subtrees, each of which may add a smaller block.
const (
	maxNodes    = 8192
	maxSubtrees = 2 * 64
)

// result is an abi.Result as c/reduce.c spells it.
type result struct {
	N, Bits  int
	Type, Op string // parts of the prelude's names
	Float    bool
	Identity uint64
	Located  bool // the next result is its position
}

// resultsOf returns those of a kernel.
func resultsOf(k *abi.Kernel) (list []result) {
	for n, r := range k.Results {
		list = append(list, newResult(n, r))
		list[n].Located = k.Located(n)
	}
	return list
}

// valueBytes is the size of the C struct that holds some results.
func valueBytes(results []result) int {
	size, widest := 0, 1
	for _, r := range results {
		bytes := r.Bits / 8
		size, widest = (ceilDiv(size, bytes)+1)*bytes, max(widest, bytes)
	}
	return ceilDiv(size, widest) * widest
}

func newResult(n int, r abi.Result) result {
	out := result{
		N: n, Bits: 8 * reduce.Size(r), Identity: reduce.Identity(r),
		Type: "u", Op: [...]string{abi.Sum: "add", abi.Min: "min", abi.Max: "max", abi.Position: "min"}[r.Op],
	}
	switch r.Kind {
	case reflect.Float32, reflect.Float64:
		out.Type, out.Float = "f", true
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		out.Type = "i"
	}
	out.Type += strconv.Itoa(out.Bits)
	return out
}

// forest is the leaves of one job, of which a block joins at most 1<<level. If
// it is flat their order does not matter, and end counts the blocks.
type forest struct {
	first, end, level int
	flat              bool
}

// subtrees yields the level and first leaf of the fewest whole subtrees that
// make up f, as tk_subtree finds them.
func (f forest) subtrees() iter.Seq2[int, int] {
	return func(yield func(level, leaf int) bool) {
		if f.flat {
			yield(0, 0)
			return
		}
		for leaf := f.first; leaf < f.end; {
			level := min(bits.Len(uint(f.end-leaf))-1, bits.TrailingZeros(uint(leaf)))
			if !yield(level, leaf) {
				return
			}
			leaf += 1 << level
		}
	}
}

func (f forest) blocks() int {
	n := 0
	for level := range f.subtrees() {
		n += 1 << max(level-f.level, 0)
	}
	return n
}

// gather is the second launch of a reduction, which joins the nodes that the
// blocks of the first have left.
type gather struct {
	launch     device.Launch
	nodes, out device.Buffer
	tree       forest
	results    int
}

func (s *stream) newGather(p *single, tree forest) (*gather, error) {
	g := &gather{tree: tree, results: len(p.kernel.Results)}
	var err error
	if g.nodes, err = s.reserve(&s.nodes, 8*g.results*(maxNodes+maxSubtrees)); err != nil {
		return nil, err
	}
	if g.out, err = s.reserve(&s.out, 8*g.results*maxSubtrees); err != nil {
		return nil, err
	}
	subtrees := 0
	for range tree.subtrees() {
		subtrees++
	}
	a := args(nil).i64(tree.first, tree.end, tree.level)
	g.launch = linear(p.gather, subtrees, Config{}.threads(floorPow2(p.gather.MaxBlock())))
	g.launch.Args = []device.Arg{{Value: a[:8]}, {Value: a[8:16]}, {Value: a[16:]}, {Buffer: g.nodes}, {Buffer: g.out}}
	return g, nil
}

// delivery is a reduction's results on their way to its sink.
type delivery struct {
	sink  Sink
	from  *gather
	words []uint64
}

// collect queues the gather and the download of its few words.
func (s *stream) collect(g *gather, sink Sink) error {
	if err := s.queue.Launch(&g.launch); err != nil {
		return err
	}
	words := make([]uint64, g.launch.Grid[0]*g.results)
	if err := s.queue.Download(unsafe.Pointer(&words[0]), g.out, firstBytes(8*len(words))); err != nil {
		return err
	}
	s.deliveries = append(s.deliveries, delivery{sink, g, words})
	return nil
}

func (d delivery) deliver() {
	n, words := d.from.results, d.words
	for level, leaf := range d.from.tree.subtrees() {
		d.sink.Add(level, leaf, words[:n:n])
		words = words[n:]
	}
}
