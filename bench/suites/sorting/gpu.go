package sorting

import (
	"errors"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/kernels"
)

// onGPU returns a case whose runtime has one GPU and no CPU.
func onGPU(name string, run func(b *harness.B, rt *hybrid.Runtime) error) harness.Case {
	return harness.Case{Name: name, Run: func(b *harness.B) error {
		gpu, err := rig.FindGPU()
		if err != nil {
			return err
		}
		rt, err := rig.Open(gpu.Info.ID())
		if err != nil {
			return err
		}
		defer rt.Close()
		return run(b, rt)
	}}
}

// gpuRadix sorts keys that are on the device already, and stay there.
func gpuRadix(b *harness.B, rt *hybrid.Runtime) error {
	ctx := b.Context()
	input := sortdata.Keys[uint32](sortdata.Random, harness.Pick(b, 1<<28, 1<<18), 1)
	output := make([]uint32, len(input))
	keys, err := hybrid.FromSlice(rt, input)
	if err != nil {
		return err
	}
	one, err := hybrid.NewArray[uint32](rt, 1)
	if err != nil {
		return err
	}
	at, err := hybrid.NewArray[int](rt, 1)
	if err != nil {
		return err
	}
	sort := func() error { return kernels.SortArray(ctx, rt, keys, kernels.RadixSort) }
	troika := harness.Timed("Troika",
		func() error {
			// As in the peer, a sort comes just before, and leaves its scratch. The
			// search only takes the keys to the device.
			if err := errors.Join(sort(), keys.Write(input)); err != nil {
				return err
			}
			return kernels.SearchArray(ctx, rt, keys, one, at, kernels.BinarySearch)
		},
		sort,
		func() (uint64, error) {
			err := keys.Read(output)
			return harness.Checksum(output), err
		})
	return withFile(input, func(path string) error {
		return b.Compare(keyRate("", len(input), harness.AtLeast(1), troika, b.Peer("CUB", cub, "uint32", path)))
	})
}

// gpuVariants sorts slices, so it counts the transfers. The serial form of
// quicksort is slices.Sort, and that of Shell sort is the CPU's on one core.
func gpuVariants(b *harness.B, rt *hybrid.Runtime) error {
	host, err := rig.Open("cpu")
	if err != nil {
		return err
	}
	defer host.Close()
	input := sortdata.Keys[uint32](sortdata.Random, keyCount(b), 1)
	quick := once(sorter("slices.Sort", input, standardSort))
	shell := once(onOneCore("serial Shell sort", troikaSorter(b, host, input, kernels.ShellSort)))
	row := func(v kernels.SortVariant, target harness.Target, serial harness.Contender) harness.Comparison {
		return keyRate(string(v), len(input), target, troikaSorter(b, rt, input, v), serial)
	}
	return compareAll(b,
		row(kernels.QuickSort, harness.AtLeast(10), quick),
		row(kernels.ShellSort, harness.AtLeast(20), shell),
		row(kernels.RadixSort, harness.Target{}, quick))
}
