package cpu_test

import (
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
)

func ExampleInfo() {
	fmt.Println(cpu.Info().ID())
	// Output: cpu
}

func TestAllocIsAlignedAndZero(t *testing.T) {
	for _, n := range []int{0, 1, 4097, 3 << 20} {
		m, err := cpu.Alloc(n)
		require.NoError(t, err)
		require.Zero(t, uintptr(m.Data)%64)
		require.True(t, slices.Equal(make([]byte, n), unsafe.Slice((*byte)(m.Data), n)))
		m.Free()
	}
	_, err := cpu.Alloc(1 << 58)
	require.ErrorIs(t, err, device.ErrNoMemory)
}
