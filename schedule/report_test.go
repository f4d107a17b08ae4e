package schedule_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/schedule"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestJobsAndWorkersAppearInTheRuntimesReport(t *testing.T) {
	bubble(t, func(t *testing.T, s *schedule.Scheduler) {
		rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
		require.NoError(t, err)
		defer rt.Close()
		s.ReportTo(rt)
		addMixed(t, s)
		deadline := in(2)
		submit(t, s, schedule.Job{Name: "big", Tasks: 1e7, Priority: 4, Deadline: deadline})
		submit(t, s, schedule.Job{Tasks: 1, Deadline: time.Unix(1<<50, 0)}).Cancel()
		time.Sleep(time.Second)

		report := rt.Report()
		jobs := report.Sections[schedule.Section].([]schedule.JobReport)
		require.Len(t, jobs, 3)
		assert.True(t, jobs[0].Finished)
		assert.InEpsilon(t, 1e6, jobs[1].Done, 0.1)
		assert.WithinDuration(t, in(9), jobs[1].Finish, time.Second/2)
		jobs[1].Done, jobs[1].Finish = 0, time.Time{}
		assert.Equal(t, schedule.JobReport{Name: "big", Kind: "k", Priority: 4, Tasks: 1e7, Workers: 4, Deadline: deadline, Late: true}, jobs[1])
		assert.Equal(t, context.Canceled.Error(), jobs[2].Error)
		workers := report.Sections[schedule.WorkersSection].([]schedule.WorkerStatus)
		require.Len(t, workers, 4)
		assert.InEpsilon(t, 6e5, workers[3].Speed, 0.05)
		assert.Regexp(t, `WORKERS +STATE +JOB +KIND +SPEED +DONE\na +busy +big +k +[0-9]`, report.String())
		_, err = json.Marshal(report)
		assert.NoError(t, err)
	})
}
