package tuning

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness"
)

func TestRecordedScoresBesidePeers(t *testing.T) {
	data := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(data, "tuning"), 0o700))
	for name, text := range map[string]string{
		"a.csv.gz":  "x,time_ms\n1,2\n2,1\n",
		"b.csv.gz":  "x,time_ms\n1,\n",
		"peers.csv": "space,strategy,n25,n100\na,one,0.9,1\nb,one,0.1,0.6\na,two,0.6,0.7\nb,two,0.6,0.7\nc,one,1,1\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(data, "tuning", name), []byte(text), 0o600))
	}
	suite := harness.Suite{Name: "tuning", Cases: []harness.Case{{Name: "recorded", Run: recorded}}}
	report, err := harness.Run(t.Context(), []harness.Suite{suite}, harness.Options{Quick: true, NoCeilings: true, Data: data})
	require.NoError(t, err)
	require.Len(t, report.Rows, 9)
	mean := report.Rows[4]
	assert.Equal(t, "tuning/recorded/mean/25", mean.Name)
	assert.InDelta(t, 0.5, mean.Value, 1e-9)
	assert.Equal(t, harness.Missed, mean.Verdict)
	assert.Equal(t, "Kernel Tuner's best: 0.600 in 25 (two), 0.800 in 100 (one)", mean.Note)
}
