package wire_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/sched/wire"
)

var sample = wire.Outcome{Result: map[string]any{"a": []float64{1, math.Inf(-1)}, "b": []byte{}, "c": uint64(math.MaxUint64)}}

func TestValuesArriveWholeOrNotAtAll(t *testing.T) {
	data, err := wire.Marshal(sample, 1<<20)
	require.NoError(t, err)
	var back wire.Outcome
	require.NoError(t, wire.Unmarshal(data, &back))
	require.Equal(t, sample, back)
	for n := range data {
		require.ErrorIs(t, wire.Unmarshal(data[:n], new(wire.Outcome)), wire.ErrEncoding, "%d bytes", n)
	}

	_, err = wire.Marshal(sample, len(data))
	require.NoError(t, err)
	_, err = wire.Marshal(sample, len(data)-1)
	require.ErrorIs(t, err, wire.ErrEncoding)
}

func TestLongStringsTakeTheirOwnSize(t *testing.T) {
	const size = 1 << 16
	for _, char := range []string{"a", "\x00", "\xff"} {
		text := strings.Repeat(char, size)
		for _, value := range []any{text, []string{"short", text}, map[string]any{"key": text}} {
			data, err := wire.Marshal(wire.Outcome{Result: value}, size+256)
			require.NoError(t, err)
			var back wire.Outcome
			require.NoError(t, wire.Unmarshal(data, &back))
			require.Equal(t, value, back.Result)
		}
	}
}

func TestOutcomes(t *testing.T) {
	_, err := wire.Attempt(func() (any, error) { return 1, fmt.Errorf("no GPU: %w", errors.ErrUnsupported) }).Values()
	require.ErrorIs(t, err, errors.ErrUnsupported)
	require.EqualError(t, err, "no GPU: unsupported operation")
	_, err = wire.Attempt(func() (any, error) { panic("broken") }).Values()
	require.ErrorContains(t, err, "panic: broken")
	_, err = wire.Attempt(func() (any, error) { runtime.Goexit(); return 1, nil }).Values()
	require.ErrorContains(t, err, "panic")
}

func FuzzUnmarshal(f *testing.F) {
	data, err := wire.Marshal(sample, 1<<20)
	require.NoError(f, err)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := wire.Unmarshal(data, new(wire.Outcome)); err != nil {
			require.ErrorIs(t, err, wire.ErrEncoding)
			require.NotContains(t, err.Error(), "panic: runtime")
		}
	})
}
