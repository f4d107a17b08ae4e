package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/troika/troika/examples/euler/gas"
	"github.com/troika/troika/examples/internal/demo"
)

// options are the flags that choose a problem.
type options struct {
	name, csv   *string
	end         *float64
	nx          *int
	left, right gas.State
}

func newOptions(flags *flag.FlagSet) *options {
	opt := &options{
		name: flags.String("case", "", "the problem's `name`: riemann (the default), step, mach, or tube, which any flag of the tube's implies"),
		end:  demo.Positive(flags, "t", 0, "without -steps, stop at this `time` (default: the case's own)"),
		nx:   demo.Count(flags, "nx", 0, 2, "tube: the number of `cells` (default 800)"),
		csv:  demo.Output(flags, "csv", "tube: write x,rho,u,p to this `file`"),
	}
	flags.Func("left", "tube: `rho,u,p` left of the diaphragm (default 1,0,1)", stateParser(&opt.left))
	flags.Func("right", "tube: `rho,u,p` right of the diaphragm (default 0.125,0,0.1)", stateParser(&opt.right))
	return opt
}

// problem returns the chosen problem with n cells to a unit length; 0 picks a default.
func (opt *options) problem(n int) (p gas.Problem, err error) {
	name := strings.ToLower(*opt.name)
	if opt.left.Rho > 0 || opt.right.Rho > 0 || *opt.nx > 0 || *opt.csv != "" {
		if name = cmp.Or(name, "tube"); name != "tube" {
			return p, fmt.Errorf("-left, -right, -nx and -csv belong to the shock tube; drop them or -case %s", *opt.name)
		}
	}
	switch name {
	case "riemann", "":
		p = gas.Riemann(cmp.Or(n, 600))
	case "step":
		p = gas.Step(cmp.Or(n, 160))
	case "mach":
		p = gas.DoubleMach(cmp.Or(n, 300))
	case "tube":
		p = gas.Tube(cmp.Or(*opt.nx, n, 800), cmp.Or(opt.left, gas.State{Rho: 1, P: 1}), cmp.Or(opt.right, gas.State{Rho: 0.125, P: 0.1}))
	default:
		return p, fmt.Errorf("unknown case %q; choose riemann, step, mach or tube", *opt.name)
	}
	p.End = cmp.Or(*opt.end, p.End)
	return p, nil
}

func stateParser(s *gas.State) func(string) error {
	return func(text string) error {
		fields := strings.Split(text, ",")
		if len(fields) != 3 {
			return errors.New("want three numbers, rho,u,p, such as 0.125,0,0.1")
		}
		for i, v := range []*float64{&s.Rho, &s.U, &s.P} {
			var err error
			if *v, err = strconv.ParseFloat(strings.TrimSpace(fields[i]), 64); err != nil || math.IsNaN(*v) || math.IsInf(*v, 0) {
				return fmt.Errorf("%q is not a finite number", fields[i])
			}
		}
		if s.Rho <= 0 || s.P <= 0 {
			return errors.New("density and pressure must be positive")
		}
		return nil
	}
}
