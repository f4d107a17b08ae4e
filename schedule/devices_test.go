package schedule_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/schedule"
)

func TestDevicesShareAJob(t *testing.T) {
	var warm sync.WaitGroup
	var first sync.Map
	warm.Add(2)
	devices, err := schedule.OpenDevices(t.Context(), func(ctx context.Context, rt *hybrid.Runtime, c schedule.Chunk) (any, error) {
		if _, seen := first.LoadOrStore(rt, true); !seen {
			// Both end a chunk before either goes on, or the CPU would do the
			// whole job while the other compiles.
			ctx = t.Context()
			defer warm.Wait()
			defer warm.Done()
		}
		var count, sum int
		err := hybrid.NewFor(rt, c.Kind).Run(ctx, testkernels.CountOver(hybrid.Range1(int(c.Lo), int(c.Hi)), &count, &sum))
		return [2]int{count, sum}, err
	}, hybrid.WithDevices("cpu,opencl:0"))
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	defer devices.Close()
	require.Len(t, devices.Workers, 2)

	s := schedule.New(schedule.Options{})
	defer s.Close(t.Context())
	require.NoError(t, s.Add(devices.Workers...))
	const n = 1 << 26
	var count, sum int
	ticket, err := s.Submit(t.Context(), schedule.Job{Kind: "count", Tasks: n, Deadline: time.Now().Add(time.Hour),
		Commit: func(_ schedule.Range, result any) error {
			count, sum = count+result.([2]int)[0], sum+result.([2]int)[1]
			return nil
		}})
	require.NoError(t, err)
	require.NoError(t, ticket.Wait(t.Context()))
	assert.Equal(t, [2]int{n, n * (n - 1) / 2}, [2]int{count, sum})
	for i, id := range []string{"cpu", "opencl:0"} {
		used := devices.Runtimes[i].Report().Loop("count").Devices
		require.Len(t, used, 1)
		assert.Equal(t, id, used[0].ID)
		assert.Positive(t, used[0].Points)
	}
}
