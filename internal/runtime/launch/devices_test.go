package launch_test

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// Every check runs on a GPU and on the CUDA stand-in. PoCL takes seconds to
// compile each program and Oclgrind is slow to run one, so they take only the
// checks marked for them. With TROIKA_TEST_BIG, PoCL takes all and Oclgrind its
// slow ones too.
const (
	onPoCL = 1 << iota
	onOclgrind
	onSlowOclgrind
)

var big = os.Getenv("TROIKA_TEST_BIG") == "1"

var checks = []struct {
	run  func(*rig)
	also int
}{
	{everyPointRunsOnce, 0},
	{longThinBoxes, 0},
	{farIndices, onOclgrind},
	{pastFourGigabytes, 0},
	{oneBufferAsTwoArrays, 0},
	{largeScalars, onOclgrind},
	{firstFaultIsReported, onOclgrind},
	{floatSums, onPoCL},
	{mixedSums, 0},
	{manyLeaves, onSlowOclgrind},
	{sumAtEveryBlockSize, onOclgrind},
	{orderFreeReductions, 0},
	{carriedResults, onOclgrind},
	{carriedIntoFusedSteps, 0},
	{bins, onPoCL | onOclgrind},
	{settledBins, onPoCL | onOclgrind},
	{floatBins, onOclgrind},
	{sumsAtEverySpread, onPoCL | onOclgrind},
	{manySumsThatWrite, onOclgrind},
	{narrowSubscripts, onOclgrind},
	{narrowHeavyPoints, 0},
	{narrowProducts, 0},
	{fusedHeat, onPoCL},
	{fusedAtEveryDepth, 0},
	{fusedManyValues, onOclgrind},
	{fusedDeepHalos, onOclgrind},
	{fusedLaplace, onSlowOclgrind},
	{fusedLopsidedStencil, onSlowOclgrind},
	{fusedPairsWithClampedEdges, onSlowOclgrind},
	{fusedStructsAndFaults, 0},
	{fusedThreeTimeLevels, onOclgrind},
	{fusedRedBlack, onSlowOclgrind},
	{fusedRandomChains, 0},
	{fusedRowsApart, 0},
	{fusedBoundaryCalls, onSlowOclgrind},
	{fusedBothEndsAndAReduction, onOclgrind},
	{fusedBoundaryOfStructs, onSlowOclgrind},
	{fusedComponentsOnATorus, onPoCL | onSlowOclgrind},
	{fusedPushes, onSlowOclgrind},
	{fusedSlabOfATorus, onSlowOclgrind},
	{fusedTorusWithFaces, onSlowOclgrind},
	{fusedWithNewScalars, 0},
	{fusedNeverWithAFloatSumOrEdgesAlone, 0},
	{fusedRandomBoundaries, onSlowOclgrind},
}

// runChecks runs the checks with one of the given marks, or all if none is given.
func runChecks(t *testing.T, dev device.Device, marks int, setUp func(*rig)) {
	engine := newEngine(t, dev)
	for _, c := range checks {
		if marks == 0 || c.also&marks != 0 {
			name := filepath.Ext(runtime.FuncForPC(reflect.ValueOf(c.run).Pointer()).Name())[1:]
			t.Run(name, func(t *testing.T) {
				r := newRig(t, dev, engine)
				setUp(r)
				c.run(r)
			})
		}
	}
}

func TestDevices(t *testing.T) {
	accel.Each(t, func(t *testing.T, dev device.Device) {
		pocl, marks := dev.Info().HostCPU, 0
		if testing.Short() || pocl && !big {
			marks = onPoCL
		}
		runChecks(t, dev, marks, func(r *rig) { r.thorough = !pocl })
	})
}

// Oclgrind simulates a device, and logs each race and each access out of bounds.
func TestOclgrind(t *testing.T) {
	accel.Oclgrind(t, func(found device.Found) {
		marks := onOclgrind
		if big {
			marks |= onSlowOclgrind
		}
		runChecks(t, testenv.Open(t, found), marks, func(r *rig) { r.rounds, r.thorough = 2, true })
	})
}
