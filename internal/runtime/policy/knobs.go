package policy

import (
	"slices"
	"sync/atomic"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/param"
)

// Stores start by going past the cache once the arrays are streamFactor times what stays in it.
const streamFactor = 8

// knobs is the parameters of one site, and how their values make a choice.
type knobs struct {
	site        string
	params      []param.Any
	constraints []param.Constraint
	forGoal     []param.Any // those that an objective varies
	apply       func(*execute.Choice)

	inert map[param.Any]param.Constraint // as in tune.Options
	tiled param.Constraint               // whether the host runs tiles; nil unless it may choose
	// These are atomic because the tuner may ask what is inert from any goroutine.
	tileUse    atomic.Int32
	longestRun atomic.Int64 // in steps; no tile can have more

	form     *param.Parameter[string]
	shortRow func() int                        // nil unless the main call has short rows
	scalar   map[string]*param.Parameter[bool] // by the name of a kernel other than the main one
	kind     device.Kind
	variants map[string]*param.Parameter[string] // by the name of a hand-written kernel
}

// ordered adds a parameter, unless it has only one value, and returns how to read it.
func (k *knobs) ordered(name string, start int, values ...int) func() int {
	if len(values) < 2 {
		return fixed(start)
	}
	p := param.Ordered(name, start, values...)
	k.params = append(k.params, p)
	return p.Get
}

func fixed(value int) func() int { return func() int { return value } }

func (k *knobs) drop(p param.Any) {
	k.params = slices.DeleteFunc(k.params, func(other param.Any) bool { return other == p })
}

// addVariants adds the variants of the chain's hand-written kernels, and their parameters.
func (k *knobs) addVariants(b *chain.Binding) {
	k.variants = map[string]*param.Parameter[string]{}
	for i := 0; i < len(b.Ops) && b.Handwritten; i++ {
		kernel := b.Ops[i].Hand
		if kernel == nil || k.variants[kernel.Name] != nil {
			continue
		}
		var names []string
		for _, index := range kernel.VariantsFor(k.kind) {
			v := &kernel.Variants[index]
			names = append(names, v.Name)
			for _, own := range v.Params {
				if !slices.Contains(k.params, own) {
					k.params = append(k.params, own)
				}
			}
			if v.Legal != nil {
				k.constraints = append(k.constraints, v.Legal)
			}
		}
		k.variants[kernel.Name] = param.Choice(kernel.Name+"_variant", names...)
		k.params = append(k.params, k.variants[kernel.Name])
	}
	k.forGoal = slices.Clone(k.params)
}

// setting returns the variant of a kernel that is chosen now. Two kernels may have one name.
func (k *knobs) setting(kernel *handwritten.Kernel) handwritten.Setting {
	own, name := kernel.VariantsFor(k.kind), k.variants[kernel.Name].Get()
	at := slices.IndexFunc(own, func(index int) bool { return kernel.Variants[index].Name == name })
	return kernel.Setting(own[max(at, 0)])
}

func (t *Tracker) hostKnobs() *knobs {
	b, k := t.x.Chain, &knobs{site: string(device.CPU), kind: device.CPU, inert: map[param.Any]param.Constraint{}}
	total, _ := t.bytes()
	pointBytes := min(max(total/t.ownPart(b.Main.Points), 1), maxPointBytes)
	k.addVariants(b)
	tiles := t.addTiles(k, total, pointBytes) // first, as they matter most

	forms := formsOf(b.Main.Kernel)
	if len(forms) > 1 && !t.learner.fixedForm {
		k.form = param.Choice("form", forms...)
		k.params, k.forGoal = append(k.params, k.form), append(k.forGoal, k.form)
	}
	k.addShortRow(b)
	k.addScalars(b)
	threads := param.Limit("threads", t.learner.class.cores)
	k.params, k.forGoal = append(k.params, threads), append(k.forGoal, threads)
	stream := fixed(0)
	if cached := t.cachedBytes(); total > cached && len(forms) > 0 && slices.Contains(b.Main.Facts.Writes, true) && !b.Ordered {
		p := param.Ordered("stream", min(total/(streamFactor*cached+1), 1), 0, 1)
		k.params, k.inert[p], stream = append(k.params, p), k.tiled, p.Get
	}

	pipes := t.pipes()
	k.apply = func(c *execute.Choice) {
		shape := &c.Host
		shape.Threads, shape.Depth = threads.Get(), tiles.depth()
		if shape.Depth > 0 {
			shape.Rows, shape.TilePoints = tiles.rows(), tiles.kib()<<10/pointBytes
			shape.BlockPoints = tiles.block() << 10 / pointBytes
		} else { // what a tile writes is read again at once
			shape.Stream = stream()
		}
		if pipes {
			shape.PipeRows, shape.Stream = tiles.rows(), stream()
		}
	}
	return k
}

// cachedBytes returns how much of the arrays may stay in the last level of cache from step to step.
func (t *Tracker) cachedBytes() int {
	cores := t.learner.class.cores
	return cpu.DataCaches().Shared(cores) * cores / 2
}

// hasFusableCalls reports whether some segment has two calls with points.
func hasFusableCalls(b *chain.Binding) bool {
	for _, s := range b.Segments {
		kernels := 0
		for i := s.From; i < s.To; i++ {
			kernels += min(b.Ops[i].Points, 1)
		}
		if kernels > 1 {
			return true
		}
	}
	return false
}

// formsOf names the loops of a kernel that are worth trying. The narrowest vectors would
// never win, and one trial of them can cost fifty steps.
func formsOf(k *abi.Kernel) (forms []string) {
	for _, l := range k.Vector {
		switch {
		case l.ISA == "sse2" && k.Vector[0].ISA != l.ISA, l.Form == abi.ShortForm, l.Form == abi.JoinedForm:
		case l.Form == "":
			forms = append(forms, l.ISA)
		default:
			forms = append(forms, l.ISA+"/"+l.Form)
		}
	}
	return forms
}

func (t *Tracker) deviceKnobs(d *accelerators.Device) *knobs {
	b, k, site := t.x.Chain, &knobs{site: d.ID, kind: d.Info.Kind}, d.Site
	k.addVariants(b)
	var options launch.Options
	if b.Main.Hand == nil {
		options = launch.Choices(d.Info, b.Main.Kernel)
	}
	switch {
	case t.learner.class.deep:
	case hasFusableCalls(b) && len(options.Fuse) > 1: // within a step
		options.Fuse, options.Guess.Fuse = []int{0, 1}, min(options.Guess.Fuse, 1)
	default:
		options.Fuse, options.Tile, options.Guess.Fuse = nil, nil, 0
	}
	mostFused := slices.Max(append([]int{0}, options.Fuse...))
	options.Fuse = t.widen("fused_steps", options.Fuse, launch.FuseSettings)
	options.Items = t.widen("items", options.Items, launch.ItemsSettings)
	fuse, tile := k.ordered("fused_steps", options.Guess.Fuse, options.Fuse...), k.ordered("fused_tile", 0, options.Tile...)
	x, y := k.ordered("block_x", 0, options.BlockX...), k.ordered("block_y", 0, options.BlockY...)
	items := k.ordered("items", 0, options.Items...)
	k.apply = func(c *execute.Choice) {
		c.Configs[site] = launch.Config{BlockX: x(), BlockY: y(), Items: items(), Fuse: min(fuse(), mostFused), Tile: tile()}
	}
	return k
}

// widen returns all the values that a constant may be set to if the user has set it, and
// otherwise those worth trying. A bare name reaches every loop, whatever its kernels.
func (t *Tracker) widen(name string, tried, all []int) []int {
	if len(tried) > 1 && tune.Names(t.loop.Name, []string{name}) {
		return all
	}
	return tried
}

// deviceKnobNames lists those of deviceKnobs and exchangeKnobs.
var deviceKnobNames = []string{"fused_steps", "fused_tile", "block_x", "block_y", "items", "exchange_steps"}

func exchangeKnobs() *knobs {
	k := &knobs{site: "all"}
	steps := k.ordered("exchange_steps", 8, 1, 2, 4, 8, 16, 32)
	k.apply = func(c *execute.Choice) { c.Exchange = steps() }
	return k
}
