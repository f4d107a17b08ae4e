package probe

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/launch/internal/probe/internal/troikavec"
)

// The kernels, as the runtime sees them.
var (
	Count1, Count2, Count3 = named("count1"), named("count2"), named("count3")
	Shuffle, LookUp        = named("shuffle"), named("lookUp")
	Sum1, Sum3             = named("sum1"), named("sum3")
	Extremes, Histogram    = named("extremes"), named("histogram")
	Heat, Laplace, Skewed  = named("heat"), named("laplace"), named("skewed")
	React, Drift           = named("react"), named("drift")
	Powers, Deposit        = named("powers"), named("deposit")
	Attract                = named("attract")
	Shift, Stir, Stride    = named("shift"), named("stir"), named("stride")
	Wave, Relax            = named("wave"), named("relax")
	Seidel                 = named("seidel")
	Amplify                = named("amplify")
	Moments, Least         = named("moments"), named("least")
)

func named(name string) *abi.Kernel {
	return troikavec.Kernels[slices.IndexFunc(troikavec.Kernels, func(k *abi.Kernel) bool { return k.Name == name })]
}
