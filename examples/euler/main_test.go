package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func Example() {
	demotest.Show("-case tube -n 100")
	// Output:
	// time 0.25
	// 67 steps of 100 cells
	// checksum 71d9428cbb2c3fb3
	// picture 100 × 64
}

func TestSodTubeAsCSV(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.csv")
	out := demotest.Run(t, "-left", "1,0,1", "-right", "0.125, 0, 0.1", "-t", "0.25", "-nx", "800", "-csv", path, "-png", path+".png")
	require.Contains(t, out, "time 0.25\n")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	rows := strings.Fields(string(text))
	require.Len(t, rows, 801)
	require.Equal(t, []string{"x,rho,u,p", "0.000625,1,0,1"}, rows[:2])

	got := make([]float64, 4) // between the contact and the shock
	_, err = fmt.Sscanf(rows[681], "%g,%g,%g,%g", &got[0], &got[1], &got[2], &got[3])
	require.NoError(t, err)
	require.InEpsilonSlice(t, []float64{0.850625, 0.26557371, 0.92745262, 0.30313018}, got, 1e-3)
}

func TestStepsOverrideTheEndTime(t *testing.T) {
	for _, name := range []string{"riemann", "Step", "mach", "tube"} {
		require.Contains(t, demotest.Run(t, "-case", name, "-n", "3", "-steps", "123"), "\n123 steps")
	}
}

func TestBadFlags(t *testing.T) {
	demotest.Refuses(t, "choose riemann, step, mach or tube", "-case", "blast")
	demotest.Refuses(t, "belong to the shock tube", "-case", "step", "-nx", "100")
	demotest.Refuses(t, "want three numbers", "-left", "1,0")
	demotest.Refuses(t, `"NaN" is not a finite number`, "-left", "1,NaN,1")
	demotest.Refuses(t, "must be positive", "-right", "1,0,-1")
	demotest.Refuses(t, "above 0", "-t", "-1")
	demotest.Refuses(t, "less extreme", "-left", "1,1e200,1")
}

func TestCheckpointKeepsTheClock(t *testing.T) {
	dir := t.TempDir()
	whole := demotest.Run(t, "-case", "mach", "-n", "12", "-steps", "30")
	demotest.Run(t, "-case", "mach", "-n", "12", "-steps", "9", "-checkpoint", dir)
	resumed := demotest.Run(t, "-case", "mach", "-n", "12", "-steps", "30", "-checkpoint", dir)
	for _, field := range []string{`time (\S+)`, `checksum (\w+)`} {
		require.Equal(t, demotest.Field(t, whole, field), demotest.Field(t, resumed, field))
	}
	demotest.Refuses(t, "another problem", "-case", "mach", "-n", "12", "-t", "0.1", "-checkpoint", dir)
}

func TestReleasedCheckpointResumes(t *testing.T) {
	demotest.ResumesRelease(t, "77fa08a635f5b0e8", "-case", "mach", "-n", "4")
}
