package profile

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// A call needs adviceShare of a step's time to be worth a change.
	adviceShare = 0.1
	// A chain that has had manyRuns of one step is being stepped by its caller.
	manyRuns = 16
	// maxNames is the most arrays that a line names.
	maxNames = 4
)

// advice returns a line for each change by the user that would help a chain with these calls.
func (c *chainRecord) advice(calls []Call) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	out := c.outline
	var step, kernels float64 // seconds; those of kernels that a better use of the cache may help
	for i, call := range calls {
		step += call.StepSeconds
		if out.calls[i].kernel != nil && !slices.Contains([]string{limitArithmetic, limitScalar, limitOverhead}, call.Limit) {
			kernels += call.StepSeconds
		}
	}

	for i, call := range calls {
		o := &out.calls[i]
		if !o.generated || c.onDevices || call.StepSeconds <= adviceShare*step || call.Limit == limitOverhead {
			continue
		}
		switch atCeiling := call.Limit == limitMemory || call.Limit == limitArithmetic; {
		case len(o.kernel.Vector) == 0:
			add("built without cgo, so kernels run as Go loops with no vectors; install a C compiler and set CGO_ENABLED=1")
		case o.kernel.NotVectorised == "" || atCeiling:
		case c.isScalar(i):
			add("%s is not vectorised: %s", call.Name, o.kernel.NotVectorised)
		default:
			add("%s is vectorised only in part: %s", call.Name, o.kernel.NotVectorised)
		}
	}

	if c.crossed {
		add("wrapped arrays cross to the accelerator and back in every run (%s); make them with NewArray, which stays there", list(out.wrapped))
	}
	if out.inCache || kernels <= adviceShare*step {
		return lines
	}
	if len(out.couldBeTemp) > 0 {
		add("each step writes and then reads %s; if nothing else does, NewTemp would keep that out of memory", list(out.couldBeTemp))
	}
	do := slices.IndexFunc(out.calls, func(o callOutline) bool { return o.isDo() })
	switch {
	case do >= 0 && c.steps > 1:
		add("the %s stops tiling, so each step goes through all the arrays; call it between Repeats of several steps", calls[do].Name)
	case do > 0 && do < len(calls)-1:
		add("the %s stops tiling of the calls on either side; move it to the end of the chain if you can", calls[do].Name)
	case out.cyclic && out.swaps && c.steps == 1 && c.runs >= manyRuns:
		add("each run is one step, so steps cannot be tiled; run several with one Repeat")
	}
	return lines
}

func list(names []string) string {
	if len(names) == 0 {
		return "several"
	}
	if more := len(names) - maxNames; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), more)
	}
	return strings.Join(names, ", ")
}
