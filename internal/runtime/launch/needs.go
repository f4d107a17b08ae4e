package launch

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// checkNeeds says why the device cannot give a kernel's bits.
func (e *engine) checkNeeds(k *abi.Kernel) error {
	var lacks abi.Needs
	for need, has := range map[abi.Needs]bool{
		abi.NeedFloat64: e.info.Float64, abi.NeedFloat32: e.info.Float32,
		abi.NeedDivSqrt32: e.info.DivSqrt32, abi.NeedAtomics64: e.info.Atomics64,
	} {
		if !has {
			lacks |= need
		}
	}
	if lacks &= k.Needs; lacks != 0 {
		return fmt.Errorf("the device lacks %s, which the kernel needs", describe(lacks))
	}
	// No compiler is taken at its word. Some lose the pragma that turns fusing off,
	// and some round twice in an fma.
	if k.Needs&^abi.NeedAtomics64 == 0 {
		return nil
	}
	inexact, err := e.inexact()
	if err != nil {
		return fmt.Errorf("trying the device's floats: %w", err)
	}
	if inexact &= k.Needs; inexact != 0 {
		return fmt.Errorf("the device claims %s, but its compiler does not round each operation as written; try another driver", describe(inexact))
	}
	return nil
}

func describe(needs abi.Needs) string {
	var parts []string
	for _, n := range []struct {
		need abi.Needs
		what string
	}{
		{abi.NeedFloat64, "float64"},
		{abi.NeedFloat32, "float32 subnormals"},
		{abi.NeedDivSqrt32, "correctly rounded float32 divide and square root"},
		{abi.NeedAtomics64, "64-bit atomics across blocks"},
	} {
		if needs&n.need != 0 {
			parts = append(parts, n.what)
		}
	}
	return strings.Join(parts, " and ")
}

// trials is the operands of c/needs.c for each thread, which it replaces with results.
type trials[F float32 | float64] [256][6]F

// newTrials returns operands and their exact results. tiny is a subnormal.
func newTrials[F float32 | float64](tiny F) (given, want *trials[F]) {
	given, want = new(trials[F]), new(trials[F])
	random := rand.New(rand.NewPCG(1, 2))
	minusZero := F(math.Copysign(0, -1)) // OpenCL's embedded profile may lose the sign
	for i := range given {
		a, b := F(1+random.Float64()), F(1+random.Float64())
		given[i] = [6]F{a, b, -(a * b), tiny, 0, minusZero}
		want[i] = [6]F{0, F(math.FMA(float64(b), float64(b), -float64(b*b))), a * tiny, a / b, F(math.Sqrt(float64(a))), minusZero}
	}
	return given, want
}

// tryFloats returns the needs that the device gets wrong.
func (e *engine) tryFloats() (inexact abi.Needs, err error) {
	narrow, wantNarrow := newTrials[float32](0x1p-130)
	wide, wantWide := newTrials[float64](0x1p-1030)
	err = e.runOnce("needs.c", "tk_try", len(narrow),
		unsafe.Slice((*byte)(unsafe.Pointer(narrow)), unsafe.Sizeof(*narrow)),
		unsafe.Slice((*byte)(unsafe.Pointer(wide)), unsafe.Sizeof(*wide)))
	for i, got := range narrow {
		if wide[i] != wantWide[i] || !math.Signbit(wide[i][5]) {
			inexact |= abi.NeedFloat64
		}
		if [3]float32(got[:3]) != [3]float32(wantNarrow[i][:3]) || !math.Signbit(float64(got[5])) {
			inexact |= abi.NeedFloat32
		} else if got != wantNarrow[i] {
			inexact |= abi.NeedDivSqrt32
		}
	}
	return inexact, err
}

// runOnce runs a template's entry point on copies of some arrays, and copies them back.
func (e *engine) runOnce(template, entry string, threads int, arrays ...[]byte) (err error) {
	functions, err := e.compile(template, nil, entry)
	if err != nil {
		return err
	}
	stream, err := e.newStream()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stream.Close()) }()
	q, l := stream.queue, linear(functions[0], threads, 1)
	for _, data := range arrays {
		buffer, err := stream.reserve(new(scratch), len(data))
		if err == nil {
			err = q.Upload(buffer, unsafe.Pointer(&data[0]), firstBytes(len(data)))
		}
		if err != nil {
			return err
		}
		l.Args = append(l.Args, device.Arg{Buffer: buffer})
	}
	err = q.Launch(&l)
	for i := 0; i < len(arrays) && err == nil; i++ {
		err = q.Download(unsafe.Pointer(&arrays[i][0]), l.Args[i].Buffer, firstBytes(len(arrays[i])))
	}
	return errors.Join(err, q.Wait())
}
