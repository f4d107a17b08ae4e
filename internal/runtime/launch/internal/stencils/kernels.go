package stencils

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/launch/internal/stencils/internal/troikavec"
)

// The kernels, as the runtime sees them.
var (
	CopyRow, Lids, Walls, Mirror  = named("copyRow"), named("lids"), named("walls"), named("mirror")
	Torus, Shifted, Peak          = named("torus"), named("shifted"), named("peak")
	Flow, Spread, Stagger, Bounce = named("flow"), named("spread"), named("stagger"), named("bounce")
	Face, Side, Torus3, Least3    = named("face"), named("side"), named("torus3"), named("least3")
	Push, PushRound               = named("push"), named("pushRound")
	Swirl, Clamp                  = named("swirl"), named("clamp")
)

func named(name string) *abi.Kernel {
	return troikavec.Kernels[slices.IndexFunc(troikavec.Kernels, func(k *abi.Kernel) bool { return k.Name == name })]
}
