package launch

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// Options lists the values worth trying for each field of a [Config]. Each list
// starts with 0, the default, and holds nothing else if the field does not
// matter to the kernel. Every combination is legal: a block that is too large
// for the device or the kernel is cut down.
type Options struct {
	BlockX, BlockY, Items []int
	Fuse, Tile            []int

	// Guess is where a tuner should start. Unlike the zero Config it fuses on a GPU.
	Guess Config
}

// The values that [Choices] offers for some kernel, and 1, which fuses the calls of a step.
var (
	FuseSettings  = []int{0, 1, 3, 5, 7, 11}
	ItemsSettings = []int{0, 1, 2, 4, 8, 16, 32}
)

// Choices returns what a tuner should try for a kernel on a device.
func Choices(info device.Info, k *abi.Kernel) Options {
	o := Options{BlockX: []int{0}, BlockY: []int{0}, Items: []int{0}, Fuse: []int{0}, Tile: []int{0}}
	switch {
	case k.SumsFloats():
		o.BlockX = append(o.BlockX, 64, 128)
	case k.Rank == 1 && k.Cost > heavyCost:
		o.BlockX = append(o.BlockX, 32, 64, 128, 512)
	case k.Rank == 1:
		o.BlockX = append(o.BlockX, 128, 512, 1024)
	default:
		o.BlockX = append(o.BlockX, 32, 64, 128, 256)
		o.BlockY = append(o.BlockY, 2, 4, 8)
	}
	o.BlockX = slices.DeleteFunc(o.BlockX, func(n int) bool { return n > info.MaxBlock })
	if k.SumsFloats() {
		o.Items = append(o.Items, 2, 8, abi.LeafLen/abi.Lanes)
	} else if !oneItem(k) {
		u := unroll(k)
		o.Items = slices.Compact(append(o.Items, 1, u, 2*u, 4*u))
	}
	if !k.SumsFloats() && writes(k) {
		// Steps that alternate between two arrays fuse best in odd numbers.
		switch k.Rank {
		case 2:
			o.Fuse, o.Tile = append(o.Fuse, 3, 5, 7, 11), append(o.Tile, 128, 512)
			o.Guess.Fuse = 7
		case 3:
			o.Fuse, o.Tile = append(o.Fuse, 3, 5), append(o.Tile, 512, 1536, 2048)
			o.Guess.Fuse = 3
		}
	}
	if info.HostCPU {
		o.Guess = Config{}
	}
	return o
}
