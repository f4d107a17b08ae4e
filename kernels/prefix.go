package kernels

import (
	"context"
	"errors"
	"fmt"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
)

// Summable is the element type of [Scan].
type Summable interface{ int32 | int64 | int | Float }

// scanBlock is part of the definition of a float Scan. It is no power of two, so
// that the blocks of neighbouring points fall in different cache sets.
const scanBlock = 1000

// Scan sets dst[i] to src[0] + … + src[i]. dst may be src. Integers wrap.
//
// Floats are added in rising order within blocks of 1000, and each sum is added
// to the last result of the block before. So the results never fall unless an
// element is negative.
func Scan[T Summable](ctx context.Context, rt *hybrid.Runtime, dst, src *hybrid.Array[T]) error {
	if _, err := vectors("Scan", dst, src); err != nil {
		return err
	}
	if done, err := scanInOnePlace(ctx, (*direct.Runtime)(rt), dst, src); done {
		return blame("Scan", err)
	}
	// The arrays are spread over devices or ranks, or one accelerator cannot take them.
	n := (src.Len() + scanBlock - 1) / scanBlock
	carries, err := hybrid.NewArray[T](rt, n)
	if err != nil {
		return err
	}
	defer carries.Close()
	type array = *hybrid.Array[T]
	total := instance[func(hybrid.Box1, array, array) hybrid.Call](totalInt32Over, totalInt64Over, totalIntOver, total32Over, total64Over)
	carry := instance[func(hybrid.Box1, array) hybrid.Call](carryInt32Over, carryInt64Over, carryIntOver, carry32Over, carry64Over)
	scan := instance[func(hybrid.Box1, array, array, array) hybrid.Call](scanInt32Over, scanInt64Over, scanIntOver, scan32Over, scan64Over)
	blocks := hybrid.Range1(0, n)
	return hybrid.NewFor(rt, "kernels.Scan").Run(ctx,
		total(blocks, carries, src), carry(hybrid.Range1(0, 1), carries), scan(blocks, dst, src, carries))
}

// scanInOnePlace scans on the host or on one accelerator, where that has the input, and reports
// whether it dealt with the call. Moving an array would take longer than the scan.
func scanInOnePlace[T Summable](ctx context.Context, rt *direct.Runtime, dst, src *hybrid.Array[T]) (bool, error) {
	mayStay, err := begin(ctx, rt)
	if err != nil || rt.Clustered() {
		return err != nil, err
	}
	arrays := []*direct.Handle{handle(dst), handle(src)}
	if dst == src {
		arrays = arrays[:1]
	}
	held, release, err := rt.Hold(ctx, 1, arrays...)
	if err != nil { // a loop tells an overlap that does harm from one that does not
		return !errors.Is(err, hybrid.ErrOverlap), err
	}
	defer release()
	to, from := held[0], held[len(held)-1]
	if mayStay && from.Current(nil) {
		return true, scanOnHost[T](rt, to, from, 0)
	}
	sites := rt.Sites()
	on := scanSite(sites, to, from)
	if on == nil || src.Len() == 0 {
		return false, nil
	}
	kept, err := scanOnDevice[T](ctx, rt, on, sites.Strict || !mayStay, to, from)
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, errNotBegun):
		rt.Log().Debug("a loop does the scan", "reason", err)
		return false, nil
	case mayStay:
		rt.Log().Warn("the host does the rest of a scan", "error", err)
		return true, scanOnHost[T](rt, to, from, kept)
	}
	to.Discard(on)
	return true, fmt.Errorf("%w: %w", hybrid.ErrDevice, err)
}

func totalBlock[T Summable](block int, totals, src []T) {
	var sum T
	for j := range scanBlock {
		if i := block*scanBlock + j; i < len(src) {
			sum += src[i]
		}
	}
	totals[block] = sum
}

// carryBlocks replaces each total with the sum of those before it.
func carryBlocks[T Summable](totals []T) {
	var sum T
	for i := range totals {
		totals[i], sum = sum, sum+totals[i]
	}
}

func scanOneBlock[T Summable](block int, dst, src, carries []T) {
	var sum T
	carry := carries[block]
	for j := range scanBlock {
		if i := block*scanBlock + j; i < len(src) {
			sum += src[i]
			dst[i] = carry + sum
		}
	}
}

//troika:kernel
func totalInt32(block int, totals, src []int32) { totalBlock(block, totals, src) }

//troika:kernel
func carryInt32(_ int, totals []int32) { carryBlocks(totals) }

//troika:kernel
func scanInt32(block int, dst, src, carries []int32) { scanOneBlock(block, dst, src, carries) }

//troika:kernel
func totalInt64(block int, totals, src []int64) { totalBlock(block, totals, src) }

//troika:kernel
func carryInt64(_ int, totals []int64) { carryBlocks(totals) }

//troika:kernel
func scanInt64(block int, dst, src, carries []int64) { scanOneBlock(block, dst, src, carries) }

//troika:kernel
func totalInt(block int, totals, src []int) { totalBlock(block, totals, src) }

//troika:kernel
func carryInt(_ int, totals []int) { carryBlocks(totals) }

//troika:kernel
func scanInt(block int, dst, src, carries []int) { scanOneBlock(block, dst, src, carries) }

//troika:kernel
func total32(block int, totals, src []float32) { totalBlock(block, totals, src) }

//troika:kernel
func carry32(_ int, totals []float32) { carryBlocks(totals) }

//troika:kernel
func scan32(block int, dst, src, carries []float32) { scanOneBlock(block, dst, src, carries) }

//troika:kernel
func total64(block int, totals, src []float64) { totalBlock(block, totals, src) }

//troika:kernel
func carry64(_ int, totals []float64) { carryBlocks(totals) }

//troika:kernel
func scan64(block int, dst, src, carries []float64) { scanOneBlock(block, dst, src, carries) }
