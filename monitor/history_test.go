package monitor

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
)

func TestHistoryIsBoundedAndKeepsTheRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		h := watch(t.Context(), func() hybrid.Report {
			n := int64(time.Since(began).Seconds())
			return hybrid.Report{
				Closed:  n == 10_000,
				Devices: []hybrid.DeviceReport{{ID: "cpu", Used: true}, {ID: "gpu", Used: true, Held: 5, Uploaded: 700 * n}},
				Loops: []hybrid.LoopReport{{
					Name: "heat", Steps: 10_000 * n, Seconds: float64(n) / 2,
					Devices: []hybrid.LoopDevice{{ID: "cpu", Points: n}, {ID: "gpu", Points: 3 * n}},
				}},
				Sections: map[string]any{"energy": map[string]any{"meters": []any{map[string]any{"name": "rapl", "joules": 40 * n}}}},
			}
		})
		time.Sleep(3 * time.Hour)

		for whole, span := range map[bool]float64{false: maxSamples - 1, true: 10_000} {
			_, samples := h.read(whole)
			require.LessOrEqual(t, len(samples), maxSamples+1)
			require.GreaterOrEqual(t, len(samples), maxSamples/2)
			require.Equal(t, span, samples[len(samples)-1].time.Sub(samples[0].time).Seconds())
			c := chart(samples, "heat")
			for want, s := range map[float64]series{50e-6: c.Step[0], 0.75: c.Shares[1], 700: c.Copies[0], 5: c.Held[1], 40: c.Watts[0]} {
				require.Len(t, s.Values, len(c.Time))
				for _, got := range s.Values {
					require.InEpsilon(t, want, got, 1e-9, s.Name)
				}
			}
			data, err := json.Marshal(chart(samples[:3], "no such loop").Step)
			require.NoError(t, err)
			require.Contains(t, string(data), "[null,null]")
		}
	})
}

func TestHowARunEnded(t *testing.T) {
	failed, sound := hybrid.LoopReport{Seconds: 1, IdleSeconds: 5, Error: "cancelled"}, hybrid.LoopReport{Seconds: 1, IdleSeconds: 1}
	assert.Equal(t, "finished", howEnded(nil, hybrid.Report{Closed: true}))
	assert.Equal(t, "finished", howEnded(context.Canceled, hybrid.Report{Closed: true, Loops: []hybrid.LoopReport{failed, sound}}))
	assert.Equal(t, "stopped", howEnded(nil, hybrid.Report{Closed: true, Loops: []hybrid.LoopReport{failed, {}}}))
	assert.Equal(t, "stopped", howEnded(context.DeadlineExceeded, hybrid.Report{Closed: true}))
	assert.Equal(t, "stopped", howEnded(context.Canceled, hybrid.Report{}))
}

func TestAddressesAreLoopback(t *testing.T) {
	for address, want := range map[string]string{
		"": "127.0.0.1:0", ":80": "127.0.0.1:80", "8080": "127.0.0.1:8080", "LocalHost:1": "127.0.0.1:1", "[::1]:2": "[::1]:2",
	} {
		got, err := loopback(address)
		require.NoError(t, err)
		assert.Equal(t, want, got.String())
	}
	for address, want := range map[string]string{
		"0.0.0.0:80": "ssh", "[::]:80": "ssh", "other.test:80": "ssh", ":65536": "port", "localhost": "port", "http://localhost:80": "port",
	} {
		_, err := loopback(address)
		assert.ErrorContains(t, err, want, address)
	}
}
