package devices

import (
	_ "embed"
)

var (
	//go:embed c/dialect.cl
	dialectSource string
	//go:embed c/heat.cl
	heatSource string
	//go:embed c/lbm.cl
	lbmSource string
	//go:embed c/euler.cl
	eulerSource string
	//go:embed c/nbody.cl
	nbodySource string
)

// twin is an example written as plain GPU kernels, with the example's arithmetic. It has two
// buffers of the size of the example's state, and a small one.
type twin struct {
	source string
	rank   int
	start  func(p *plain) // once the state is in place; may be nil
	step   func(p *plain)
}

var (
	heatTwin = &twin{source: heatSource, rank: 2, step: swapping("heat")}
	lbmTwin  = &twin{source: lbmSource, rank: 2, step: swapping("collide")}

	eulerTwin = &twin{
		source: eulerSource, rank: 2,
		start: func(p *plain) { p.overGrid("wave_speed", p.n, p.n, p.state, p.small) },
		step: func(p *plain) {
			q, flux, timing := p.state, p.other, p.small
			p.overLine("edges_x", q, timing)
			p.overGrid("flux_x", p.n, p.n+1, flux, q)
			p.overGrid("move_x", p.n, p.n, q, flux, timing)
			p.overLine("edges_y", q)
			p.overGrid("flux_y", p.n+1, p.n, flux, q)
			p.overGrid("move_y", p.n, p.n, q, flux, timing)
		},
	}

	nbodyTwin = &twin{
		source: nbodySource, rank: 1,
		start: func(p *plain) { p.overLine("spin", p.other, p.state) },
		step: func(p *plain) {
			p.overLine("kick", p.other, p.state)
			p.overLine("drift", p.state, p.other)
		},
	}
)

func swapping(kernel string) func(p *plain) {
	return func(p *plain) {
		p.overGrid(kernel, p.n, p.n, p.other, p.state)
		p.state, p.other = p.other, p.state
	}
}
