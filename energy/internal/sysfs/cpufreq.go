package sysfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	minFile = "scaling_min_freq"
	maxFile = "scaling_max_freq"
	// stepKHz spaces the frequencies of a driver that lists none.
	stepKHz = 100_000
	// settleWithin bounds the wait for limits to read as they were written.
	settleWithin = time.Second
)

// A Policy is the limits of a group of CPUs that share a clock, in kHz.
type Policy struct {
	Name   string `json:"name"`
	Min    int64  `json:"min"`
	Max    int64  `json:"max"`
	Lowest int64  `json:"lowest"` // that the hardware can run at

	// Uncapped is what to write for Max, if that is the firmware's passing limit.
	// The file reads as the least of all limits, but a write sets the user's for good.
	Uncapped int64 `json:"uncapped,omitempty"`
}

// CPUFreq caps the clocks of all CPUs. It moves only the limits, which every
// driver has, and leaves the governors alone: intel_pstate in active mode has
// no userspace governor. It encodes as JSON, for a journal.
type CPUFreq struct {
	Root     string   `json:"root"`
	Policies []Policy `json:"policies"` // as they were found

	table []int64
}

func (c *CPUFreq) dir(policy string) string {
	return filepath.Join(c.Root, "devices", "system", "cpu", "cpufreq", filepath.Base(policy))
}

// OpenCPUFreq notes the present limits, and changes nothing.
func OpenCPUFreq(root string) (*CPUFreq, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	c := &CPUFreq{Root: root}
	entries, err := os.ReadDir(c.dir("."))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "policy") {
			if err := c.add(entry.Name()); err != nil {
				return nil, err
			}
		}
	}
	if c.Policies == nil {
		return nil, fmt.Errorf("%s has no policy; the kernel does not control this processor's clock", c.dir("."))
	}
	return c, nil
}

func (c *CPUFreq) add(name string) error {
	dir, p := c.dir(name), Policy{Name: name}
	if cpus, err := readText(dir, "affected_cpus"); errors.Is(err, syscall.EBUSY) || err == nil && cpus == "" {
		return nil // all its CPUs are offline
	}
	var errs [3]error
	p.Min, errs[0] = readNumber(dir, minFile)
	p.Max, errs[1] = readNumber(dir, maxFile)
	p.Lowest, errs[2] = readNumber(dir, "cpuinfo_min_freq")
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if bios, err := readNumber(dir, "bios_limit"); err == nil && bios == p.Max { // only some drivers have it
		p.Uncapped, _ = readNumber(dir, "cpuinfo_max_freq")
	}
	c.Policies, c.table = append(c.Policies, p), append(c.table, p.Max)
	listed, _ := readText(dir, "scaling_available_frequencies") // only some drivers have it
	for field := range strings.FieldsSeq(listed) {
		if khz, err := strconv.ParseInt(field, 10, 64); err == nil && khz > 0 && khz < p.Max {
			c.table = append(c.table, khz)
		}
	}
	for khz := (p.Lowest + stepKHz - 1) / stepKHz * stepKHz; listed == "" && khz < p.Max; khz += stepKHz {
		c.table = append(c.table, max(khz, stepKHz))
	}
	return nil
}

// CheckCool returns an error if the kernel is holding the clock down to cool the
// processor. That limit reads like the user's own, so Restore would set it for good.
func (c *CPUFreq) CheckCool() error {
	capped := slices.ContainsFunc(c.Policies, func(p Policy) bool {
		highest, err := readNumber(c.dir(p.Name), "cpuinfo_max_freq")
		return err == nil && p.Max < highest
	})
	thermal := filepath.Join(c.Root, "class", "thermal")
	devices, _ := os.ReadDir(thermal) // a kernel may have none
	for _, device := range devices {
		dir := filepath.Join(thermal, device.Name())
		kind, _ := readText(dir, "type")
		if !capped || kind != "Processor" && !strings.Contains(kind, "cpufreq-") { // ACPI's name, and the device tree's
			continue
		}
		if state, _ := readNumber(dir, "cur_state"); state > 0 {
			return fmt.Errorf("the processor's clock is held down to cool it (see %s), which hides its usual limit; try again once it has cooled", dir)
		}
	}
	return nil
}

// Frequencies lists the caps in rising MHz, up to the limit that was found.
func (c *CPUFreq) Frequencies() []int {
	var all []int
	for _, khz := range c.table {
		all = append(all, int((khz+999)/1000)) // a cap just under a level would exclude it
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Set caps every policy, never above the limit that it had.
func (c *CPUFreq) Set(mhz int) error {
	var failures error
	for _, p := range c.Policies {
		limit := min(max(int64(mhz)*1000, p.Lowest), p.Max)
		failures = errors.Join(failures, c.limit(&p, min(p.Min, limit), limit))
	}
	return failures
}

// Restore puts back the limits that were found. The kernel applies a write a little
// later, so Restore waits for that: the next holder would take a lowered limit for
// the normal one.
func (c *CPUFreq) Restore() error {
	var failures error
	for _, p := range c.Policies {
		failures = errors.Join(failures, c.limit(&p, p.Min, max(p.Max, p.Uncapped)))
	}
	// Heat or the firmware may hold a limit down for longer, and that is no failure.
	for end := time.Now().Add(settleWithin); failures == nil && c.lowered() && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
	return failures
}

// lowered reports whether some limit reads as less than was found.
func (c *CPUFreq) lowered() bool {
	return slices.ContainsFunc(c.Policies, func(p Policy) bool {
		lo, err1 := readNumber(c.dir(p.Name), minFile)
		hi, err2 := readNumber(c.dir(p.Name), maxFile)
		return err1 == nil && err2 == nil && (lo < p.Min || hi < p.Max)
	})
}

// limit writes a policy's limits. The minimum may never pass the maximum, so it
// gets out of the way first if it might.
func (c *CPUFreq) limit(p *Policy, lo, hi int64) (err error) {
	dir := c.dir(p.Name)
	if p.Min > p.Lowest {
		err = writeNumber(dir, minFile, p.Lowest)
	}
	if err == nil {
		err = writeNumber(dir, maxFile, hi)
	}
	if err == nil && p.Min > p.Lowest {
		err = writeNumber(dir, minFile, lo)
	}
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; changing the processor's clock needs root", err)
	} else if errors.Is(err, syscall.EBUSY) {
		err = fmt.Errorf("%w; its CPUs have gone offline, and keep their limit until they are back", err)
	}
	return err
}

// Unchanged reports whether every limit is as it was found.
func (c *CPUFreq) Unchanged() bool {
	now, err := OpenCPUFreq(c.Root)
	return err == nil && slices.Equal(now.Policies, c.Policies)
}
