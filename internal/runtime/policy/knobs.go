package policy

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/param"
)

const (
	// sharedCache is the bytes that may stay in the cache that the cores share. Stores go
	// past it by default once the arrays are streamFactor times that.
	sharedCache, streamFactor = 16 << 20, 8
	// maxPointBytes bounds what a point is taken to touch.
	maxPointBytes = 1024
)

// knobs is the parameters of one site, and how their values make a choice.
type knobs struct {
	site        string
	params      []param.Any
	constraints []param.Constraint
	forGoal     []param.Any // those that an objective varies
	apply       func(*execute.Choice)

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
	b, k := t.x.Chain, &knobs{site: string(device.CPU), kind: device.CPU}
	total, _ := t.bytes()
	k.addVariants(b)
	depth, kib, rows := t.addTiles(k, total) // first, as they matter most

	block := t.addBlocks(k)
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
	if total > sharedCache && len(forms) > 0 && slices.Contains(b.Main.Facts.Writes, true) && !b.Ordered {
		stream = k.ordered("stream", min(total/(streamFactor*sharedCache+1), 1), 0, 1)
	}

	pipes := t.pipes()
	pointBytes := min(max(total/t.ownPart(b.Main.Points), 1), maxPointBytes)
	k.apply = func(c *execute.Choice) {
		shape := &c.Host
		shape.Threads, shape.Depth = threads.Get(), depth()
		if shape.Depth > 0 {
			shape.Rows, shape.TilePoints = rows(), kib()<<10/pointBytes
			shape.BlockPoints = block() << 10 / pointBytes
		} else { // what a tile writes is read again at once
			shape.Stream = stream()
		}
		if pipes {
			shape.PipeRows, shape.Stream = rows(), stream()
		}
	}
	return k
}

// addTiles adds the constants of tiles, if the chain can gain by them.
func (t *Tracker) addTiles(k *knobs, bytes int) (depth, kib, rows func() int) {
	b, class, coreCache := t.x.Chain, t.learner.class, t.loop.policy.Thresholds.CoreCache
	depth, kib, rows = fixed(0), fixed(0), fixed(1)
	if t.pipes() {
		return t.addPipeline(k)
	}
	box, least, wanted := &b.Main.Box, coreCache, coreCache*class.cores
	if box.Rank == 2 && class.deep { // blocks gain over the second level of cache too
		least, wanted = coreCache/3, coreCache/3
	}
	if bytes <= least || b.Handwritten || !class.deep && !hasFusableCalls(b) {
		return depth, kib, rows
	}
	on := min(bytes/wanted, 1)
	if class.deep {
		depth = k.ordered("tile_steps", on*startSteps(b), 0, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
	} else {
		depth = k.ordered("fuse_calls", on, 0, 1)
	}
	startKiB, startRows := 4096, 8 // a thread's part of the shared cache
	if class.cores > 4 {
		startKiB = 1024
	}
	switch box.Rank {
	case 1:
		startKiB = 32
	case 3:
		startKiB *= 2
	}
	kib = k.ordered("tile_kib", startKiB, 16, 32, 64, 128, 256, 384, 512, 768, 1024, 2048, 4096, 8192, 16384)
	if box.Rank > 1 {
		rows = k.ordered("tile_rows", startRows, 1, 2, 4, 8, 16, 32)
	}
	return depth, kib, rows
}

// startSteps returns the steps in a tile until that is tuned. A wide stencil skews its tiles faster, so it has fewer.
func startSteps(b *chain.Binding) int {
	rank, halo := b.Main.Box.Rank, 0
	b.Survey()
	for _, reach := range b.Main.Place.Reach {
		if read := reach[0].Read; read != footprint.Everywhere {
			halo = max(halo, read.Hi, -read.Lo)
		}
	}
	if rank > 1 && halo > 2 {
		return []int{16, 8, 2}[rank-2]
	}
	return []int{64, 32, 16, 4}[rank-1]
}

// addBlocks adds the size of the blocks into which tiles are cut, if the chain has such tiles. With two axes
// a block is to fit the first level of cache. With three it holds whole rows, and is to fit the second.
func (t *Tracker) addBlocks(k *knobs) (kib func() int) {
	hasTiles := slices.ContainsFunc(k.params, func(p param.Any) bool { return p.Name() == "tile_kib" })
	switch rank := t.x.Chain.Main.Box.Rank; {
	case !hasTiles || rank == 1:
		return fixed(0)
	case rank == 2:
		return k.ordered("block_kib", 32, 0, 16, 24, 32, 48, 64, 128, 256, 512, 1024)
	}
	return k.ordered("block_kib", 512, 0, 16, 24, 32, 48, 64, 128, 256, 512, 1024)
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
