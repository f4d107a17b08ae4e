//go:build cgo && linux

package energy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/energy"
	"github.com/troika/troika/energy/internal/fakesys"
	"github.com/troika/troika/energy/internal/nvidia"
	"github.com/troika/troika/internal/testsupport/testenv"
)

type card struct {
	mock.Device
	locked        uint32
	energy, clock nvml.Return
}

// mockCards stands in for NVML. Each card draws 100 W.
func mockCards(t *testing.T, uuids ...string) (cards []*card) {
	began := time.Now()
	for _, uuid := range uuids {
		c := &card{}
		c.GetUUIDFunc = func() (string, nvml.Return) { return "GPU-" + uuid, nvml.SUCCESS }
		c.GetTotalEnergyConsumptionFunc = func() (uint64, nvml.Return) {
			return 5e9 + 100*uint64(time.Since(began).Truncate(100*time.Millisecond).Milliseconds()), c.energy
		}
		c.GetMaxClockInfoFunc = func(nvml.ClockType) (uint32, nvml.Return) { return 1980, nvml.SUCCESS }
		c.SetGpuLockedClocksFunc = func(_, hi uint32) nvml.Return { c.locked = hi; return c.clock }
		c.ResetGpuLockedClocksFunc = func() nvml.Return { c.locked = 0; return c.clock }
		cards = append(cards, c)
	}
	lib := &mock.Interface{
		InitFunc: func() nvml.Return { return nvml.SUCCESS }, ShutdownFunc: func() nvml.Return { return nvml.SUCCESS },
		DeviceGetCountFunc:         func() (int, nvml.Return) { return len(cards), nvml.SUCCESS },
		DeviceGetHandleByIndexFunc: func(i int) (nvml.Device, nvml.Return) { return cards[i], nvml.SUCCESS },
	}
	find := nvidia.Find
	nvidia.Find = func() ([]nvidia.GPU, error) { return nvidia.FindIn(lib) }
	t.Cleanup(func() {
		nvidia.Find = find
		assert.Len(t, lib.ShutdownCalls(), len(lib.InitCalls()))
	})
	return cards
}

func TestRAPLAndNVMLTogether(t *testing.T) {
	sys := fakesys.New(t)
	sys.Zone("intel-rapl:0", "package-0", 0)
	synctest.Test(t, func(t *testing.T) {
		cards := mockCards(t, "aaa", "old")
		cards[1].energy = nvml.ERROR_NOT_SUPPORTED
		m, err := energy.Open(nil, energy.WithSysfs(sys.Root))
		require.NoError(t, err)
		defer m.Close()
		// The processor draws 200 W for an hour, so its counter wraps twice in one call.
		m.Region("hour").Do(func() {
			for minute := range int64(60) {
				time.Sleep(55 * time.Second)
				sys.Count("intel-rapl:0", (minute+1)*60*200e6%fakesys.Range)
				time.Sleep(5 * time.Second)
			}
		})
		report := m.Report()
		assert.InDeltaMapValues(t, map[string]float64{"rapl": 720_000, "nvml:aaa": 360_000}, report.Region("hour").Meters, 1e-3)
		assert.InDelta(t, 1_080_000, *report.Region("hour").Joules, 1e-3)
		assert.Contains(t, report.Meters[2].Reason, "Volta or later")

		cards[0].energy = nvml.ERROR_GPU_IS_LOST
		time.Sleep(time.Second)
		assert.Nil(t, m.Report().Region("hour").Joules)
		require.ErrorIs(t, m.Apply(plan(t, twoRegions, 7), newChip(twoRegions)), energy.ErrNoMeter)
	})
}

func TestGPUClocks(t *testing.T) {
	needExec(t)
	fakesys.New(t)
	cards := mockCards(t, "aaa", "bbb")
	_, err := energy.HoldGPU("")
	require.ErrorContains(t, err, "give one of [aaa bbb]")

	clock, err := energy.HoldGPU("GPU-BBB")
	require.NoError(t, err)
	_, err = energy.HoldGPU("bbb")
	require.ErrorIs(t, err, energy.ErrHeld)
	all := clock.Frequencies()
	assert.Equal(t, []int{1890, 1980}, all[len(all)-2:])
	require.NoError(t, clock.Set(1890))
	assert.EqualValues(t, 1890, cards[1].locked)
	require.NoError(t, clock.Set(1980))
	assert.Zero(t, cards[1].locked)
	require.NoError(t, clock.Set(900))
	path := filepath.Join(os.Getenv("TROIKA_ENERGY_DIR"), "gpu-bbb.journal")
	journal, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, clock.Close())
	assert.Zero(t, cards[1].locked)
	assert.Empty(t, cards[0].ResetGpuLockedClocksCalls())

	cards[1].locked = 900 // as a dead holder would leave it
	require.NoError(t, os.WriteFile(path, journal, 0o600))
	restored, err := energy.Restore()
	require.NoError(t, err)
	assert.Equal(t, []string{"gpu-bbb"}, restored)
	assert.Zero(t, cards[1].locked)

	cards[1].clock = nvml.ERROR_NO_PERMISSION
	_, err = energy.HoldGPU("bbb")
	require.ErrorContains(t, err, "needs root")
	assert.NoFileExists(t, path)
}

// The mock cannot reach the watcher, nor show that the library is loaded and called rightly.
func TestAKilledProgramsGPUIsUnlocked(t *testing.T) {
	locked := func() string {
		data, _ := os.ReadFile(os.Getenv("TEST_CLOCK"))
		return string(data)
	}
	if os.Getenv("TEST_CLOCK") != "" {
		m, err := energy.Open(nil, energy.WithSysfs(t.Name()))
		require.NoError(t, err)
		require.Equal(t, energy.MeterReport{Name: "nvml:abc", Readable: true, Reason: "it has not moved"}, m.Report().Meters[0])
		require.NoError(t, m.Close()) // which unloads the library
		clock, err := energy.HoldGPU("")
		require.NoError(t, err)
		require.NoError(t, clock.Set(1350))
		require.Equal(t, "1350", locked())
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	if runtime.GOARCH != "amd64" {
		t.Skip("CI emulates other processors, with no compiler for them")
	}
	fakesys.New(t)
	dir := t.TempDir()
	module, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml/pkg/nvml").Output()
	if err != nil {
		testenv.Missing(t, "go cannot find nvml.h: "+err.Error())
	}
	out, err := exec.Command("gcc", "-shared", "-fPIC", "-I", strings.TrimSpace(string(module)),
		"-o", filepath.Join(dir, "libnvidia-ml.so.1"), "testdata/nvml.c").CombinedOutput()
	require.NoError(t, err, "%s", out)
	t.Setenv("TEST_CLOCK", filepath.Join(dir, "clock"))
	t.Setenv("LD_LIBRARY_PATH", dir)

	// The watcher shares the program's stderr, so this waits for both.
	out, err = exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput()
	require.ErrorContains(t, err, "killed", "%s", out)
	require.Equal(t, "0", locked(), "%s", out)
}
