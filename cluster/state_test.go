package cluster

import (
	"context"
	"encoding/gob"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/schedule"
)

func TestStateComesBackExactly(t *testing.T) {
	type state struct {
		step     int
		Residual float64
		Seed     any
		rng      *rand.Rand
	}
	dir := t.TempDir()
	onRanks(t, 2, func(rt *hybrid.Runtime) {
		want, got := state{6, math.Inf(1), uint64(1<<63 + 1), rand.New(rand.NewPCG(1, 2))}, state{step: 9}
		require.NoError(t, Save(rt, dir, want))
		found, err := Resume(rt, dir, &got)
		require.NoError(t, err)
		require.True(t, found)
		require.Equal(t, want, got)
	})
}

func TestStateThatCannotBeKeptIsRefusedBeforeAnyWrite(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	onRanks(t, 2, func(rt *hybrid.Runtime) {
		u := filled(t, rt, ripple, 4)
		err := Save(rt, dir, struct{ u *hybrid.Array[float32] }{u})
		require.ErrorIs(t, err, hybrid.ErrInvalid)
		require.ErrorContains(t, err, "state.u: unsupported type hybrid.Array[float32]; pass the array with cluster.Array")
		require.ErrorContains(t, Save(rt, dir, struct{ rt *hybrid.Runtime }{rt}), "state.rt: ")
		require.NoDirExists(t, dir)
		_, err = Resume(rt, dir, struct{ Step int }{})
		require.ErrorContains(t, err, "pass &state")
	})
}

// The first release wrote testdata/version1.
func TestVersion1Resumes(t *testing.T) {
	type Base struct{ Step int }
	type state struct {
		*Base
		Seed  uint64  `json:"seed,string"`
		Time  float64 `json:"t,omitempty"`
		When  time.Time
		Big   *big.Int
		Notes map[string]any
		cache int
	}
	want := state{&Base{6}, 1<<63 + 1, 0.1, time.Unix(5, 6).UTC(), new(big.Int).Lsh(big.NewInt(1), 70), map[string]any{"$ref": 1.5}, 0}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/version1")))
	onRanks(t, 1, func(rt *hybrid.Runtime) {
		for range 2 { // and again from what that saves
			u, got := filled(t, rt, func(int) float64 { return 0 }, 3), state{}
			found, err := Resume(rt, dir, &got, Array("u", u))
			require.NoError(t, err)
			require.True(t, found)
			require.Equal(t, want, got)
			require.Equal(t, []float64{1, 2, 3}, contents(t, u))
			require.NoError(t, Save(rt, dir, got, Array("u", u)))
		}
		require.NoDirExists(t, filepath.Join(dir, "checkpoint-000001"))

		latest := filepath.Join(dir, "checkpoint-000003")
		require.NoError(t, os.WriteFile(filepath.Join(latest, versionFile), []byte("3\n"), 0o666))
		_, err := Resume(rt, dir, nil)
		require.ErrorContains(t, err, `has version "3"`)

		require.NoError(t, os.Remove(filepath.Join(latest, versionFile)))
		require.NoError(t, os.WriteFile(filepath.Join(latest, stateFile), []byte("{}\n"), 0o666))
		_, err = Resume(rt, dir, new(struct{ step int }))
		require.ErrorContains(t, err, "state.step was not saved")
	})
}

type parcel struct {
	Zero, Hook any
	Sign       float64
	Empty      []float32
	Count      *int
	private    []complex128
}

func TestChunksAndResultsCrossExactly(t *testing.T) {
	gob.Register(parcel{})
	echo := func(_ context.Context, _ *hybrid.Runtime, c schedule.Chunk) (any, error) { return c.Input, nil }
	onRanks(t, 2, func(rt *hybrid.Runtime) {
		require.NoError(t, Schedule(t.Context(), rt, echo, func(ctx context.Context, workers []schedule.Worker) error {
			want := &parcel{Zero: int8(0), Sign: math.Copysign(0, -1), Empty: []float32{}, Count: new(0), private: []complex128{1i}}
			got, err := workers[1].Run(ctx, schedule.Chunk{Input: want})
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.True(t, math.Signbit(got.(*parcel).Sign))

			_, err = workers[1].Run(ctx, schedule.Chunk{Input: parcel{Hook: t.Name}})
			require.ErrorContains(t, err, "Input.(cluster.parcel).Hook")
			return nil
		}))
	})
}
