package sortgpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestNVRTCKeepsKeysInRegisters(t *testing.T) {
	programs := []Program{{Family: RadixKernels, KeyBits: 32}, {Family: RadixKernels, KeyBits: 64, ValueBits: 32}}
	for _, family := range []Family{QuickKernels, ShellKernels, SearchKernels} {
		programs = append(programs, Program{Family: family, KeyBits: 64})
	}
	programs = append(programs, Program{Family: FilterKernels, KeyBits: 32, ValueBits: 96}, Program{Family: GroupKernels, KeyBits: 32, ValueBits: 32})
	if testing.Short() {
		programs = programs[:1]
	}
	for _, p := range programs {
		p.Kind = device.CUDA
		ptx := cudatest.PTX(t, p.Source())
		for _, entry := range p.Entries() {
			assert.Contains(t, ptx, ".entry "+entry+"(")
		}
		assert.NotContains(t, ptx, "st.local", "%+v", p)
	}
}

// Past half a billion keys a pass takes several launches. Here it does past two tiles.
func TestRadixInPortions(t *testing.T) {
	cudatest.Use(t)
	rt, err := hybrid.Open(hybrid.WithDevices("cuda"))
	require.NoError(t, err)
	defer rt.Close()

	p := Program{Family: RadixKernels, Kind: device.CUDA, KeyBits: 32}
	keys := sortdata.Keys[int32](sortdata.Random, 4*p.tile()+5, 1)
	array, err := hybrid.FromSlice(rt, keys)
	require.NoError(t, err)
	d := (*direct.Runtime)(rt).Sites().Devices[0]
	functions, err := d.Program(t.Context(), p.Source(), p.Entries(), true)
	require.NoError(t, err)
	held, release, err := (*direct.Runtime)(rt).Hold(t.Context(), 1, (*direct.Handle)(array))
	require.NoError(t, err)
	assert.NoError(t, (*direct.Runtime)(rt).Use(t.Context(), d, func(turn *direct.Turn) error {
		buffer, err := turn.Place(held[0], true)
		if err != nil {
			return err
		}
		defer held[0].Wrote(d)
		return (&Run[int32]{Turn: turn, Units: 1, Program: p, Functions: functions}).radix(t.Context(), buffer, nil, len(keys), 2)
	}))
	release()
	want := slices.Sorted(slices.Values(keys))
	require.NoError(t, array.Read(keys))
	assert.True(t, slices.Equal(want, keys))
}
