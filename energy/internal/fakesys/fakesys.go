// Package fakesys builds sysfs trees in temporary folders for tests, laid out as
// the kernel's powercap and cpufreq documents describe.
package fakesys

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Range is the microjoules at which a zone's counter wraps.
const Range = 262_143_328_850

// A Tree is a stand-in for /sys.
type Tree struct {
	Root string
	t    testing.TB
}

// New returns an empty tree, and gives the test a folder of its own for locks and journals.
func New(t testing.TB) Tree {
	t.Setenv("TROIKA_ENERGY_DIR", filepath.Join(t.TempDir(), "run"))
	return Tree{t.TempDir(), t}
}

func (s Tree) write(dir string, files map[string]any) {
	require.NoError(s.t, os.MkdirAll(dir, 0o755))
	for name, value := range files {
		require.NoError(s.t, os.WriteFile(filepath.Join(dir, name), fmt.Appendln(nil, value), 0o644))
	}
}

// Zone adds a zone such as intel-rapl:0:1 inside its parent, with a link from the class.
func (s Tree) Zone(id, name string, microjoules int64) {
	dir := filepath.Join(s.Root, "devices/virtual/powercap")
	parts := strings.Split(id, ":")
	for i := range parts {
		dir = filepath.Join(dir, strings.Join(parts[:i+1], ":"))
	}
	s.write(dir, map[string]any{"name": name, "energy_uj": microjoules, "max_energy_range_uj": int64(Range)})
	class := filepath.Join(s.Root, "class/powercap")
	s.write(filepath.Join(class, parts[0]), map[string]any{"enabled": 1})
	require.NoError(s.t, os.Symlink(dir, filepath.Join(class, id)))
}

// Vendor says who made the processor, by the kernel's number: 0 is Intel, 2 AMD and 9 Hygon.
func (s Tree) Vendor(n int) {
	s.write(filepath.Join(s.Root, "devices/system/cpu"), map[string]any{"modalias": fmt.Sprintf("cpu:type:x86,ven%04Xfam0019mod0011:feature:,0000,0002", n)})
}

// Count sets a zone's counter.
func (s Tree) Count(id string, microjoules any) {
	s.write(filepath.Join(s.Root, "class/powercap", id), map[string]any{"energy_uj": microjoules})
}

// Dir returns the folder of a policy.
func (s Tree) Dir(policy int) string {
	return filepath.Join(s.Root, "devices/system/cpu/cpufreq", fmt.Sprint("policy", policy))
}

// Policy adds a policy for 800 to 3000 MHz with limits in kHz. With a table its
// driver is acpi-cpufreq, and otherwise intel_pstate in active mode.
func (s Tree) Policy(policy int, cpus string, lo, hi int, table string) {
	files := map[string]any{
		"affected_cpus": cpus, "cpuinfo_min_freq": 800000, "cpuinfo_max_freq": 3000000, "scaling_min_freq": lo, "scaling_max_freq": hi,
		"scaling_driver": "intel_pstate", "scaling_governor": "powersave", "scaling_setspeed": "<unsupported>",
	}
	if table != "" {
		files["scaling_driver"], files["scaling_governor"], files["scaling_available_frequencies"] = "acpi-cpufreq", "schedutil", table
	}
	s.write(s.Dir(policy), files)
}

// Cooling sets the state of a cooling device, which is 0 when it is idle.
func (s Tree) Cooling(kind string, state int) {
	s.write(filepath.Join(s.Root, "class/thermal/cooling_device0"), map[string]any{"type": kind, "cur_state": state})
}

// Limits returns a policy's limits as "min-max".
func (s Tree) Limits(policy int) string {
	var limits []string
	for _, name := range []string{"scaling_min_freq", "scaling_max_freq"} {
		data, err := os.ReadFile(filepath.Join(s.Dir(policy), name))
		require.NoError(s.t, err)
		limits = append(limits, strings.TrimSpace(string(data)))
	}
	return strings.Join(limits, "-")
}
