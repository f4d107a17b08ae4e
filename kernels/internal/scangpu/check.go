package scangpu

import (
	"context"
	"fmt"
	"math/rand/v2"
	"unsafe"

	"github.com/troika/troika/internal/runtime/direct"
)

// compare scans a few tiles and a ragged end, and says how the result is wrong. No branch of the
// kernels depends on the data, so numbers that round, wrap and underflow prove more
// than a user's would.
func compare[T Element](ctx context.Context, rt *direct.Runtime, d *direct.Device, k Kernel) (difference, err error) {
	k.portion = 1 // so that one launch has every stage
	data, random := make([]T, 2*k.tile()+floatRun+7), rand.New(rand.NewPCG(1, 2))
	tiny := map[int]float64{4: 0x1p-135, 8: 0x1p-1035}[k.bytes] // subnormal
	for i := range data {
		switch {
		case !k.float:
			data[i] = T(random.Int64())
		case i < 2*floatRun:
			data[i] = T(tiny * random.NormFloat64())
		default:
			data[i] = T(random.NormFloat64())
		}
	}
	got, bytes := make([]T, len(data)), len(data)*k.bytes
	if err := rt.Use(ctx, d, func(t *direct.Turn) error {
		b, err := t.Scratch(bytes)
		if err == nil {
			err = t.Upload(b, unsafe.Pointer(&data[0]), bytes)
		}
		if err == nil {
			_, err = k.Scan(t, b, b, len(data))
		}
		if err != nil {
			return err
		}
		return t.Download(unsafe.Pointer(&got[0]), b, bytes)
	}); err != nil {
		return nil, err
	}
	var carry, sum T
	for i, v := range data {
		if i%floatRun == 0 {
			carry, sum = carry+sum, 0
		}
		if sum += v; got[i] != carry+sum {
			return fmt.Errorf("in a sample scan, element %d is %v, not %v", i, got[i], carry+sum), nil
		}
	}
	return nil, nil
}
