// Package clocks takes hold of a clock so that its settings always come back.
//
// A holder locks a file, journals the settings, and starts a watcher: a second
// copy of the program that only waits on a pipe. However the holder ends, the
// pipe closes, and the watcher restores whatever journal is left. The watcher
// shares the lock, so nobody can take a lowered clock for the normal one.
package clocks

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/troika/troika/energy/internal/nvidia"
	"github.com/troika/troika/energy/internal/sysfs"
	"github.com/troika/troika/internal/io/atomicfile"
)

// ErrHeld means that a running program holds the clock.
var ErrHeld = errors.New("another program holds the clock")

const journalSuffix = ".journal"

var leftovers = regexp.MustCompile(`\.journal\.new$`)

// dial is the control of one clock.
type dial interface {
	Frequencies() []int
	Set(mhz int) error
	Restore() error
}

// A journal says how to restore one clock.
type journal struct {
	CPU *sysfs.CPUFreq `json:"cpu,omitempty"`
	GPU string         `json:"gpu,omitempty"`
}

// A Hold is the sole right to set a clock. It is safe for concurrent use.
type Hold struct {
	frequencies []int
	journal     string

	mu      sync.Mutex
	dial    dial // nil once closed
	closers []func() error
}

// Dir returns the folder of the locks and journals. Like the settings, the
// default does not outlast a reboot.
func Dir() string {
	if dir := os.Getenv("TROIKA_ENERGY_DIR"); dir != "" {
		return dir
	}
	return "/run/troika"
}

// CPU takes hold of the processor's clock, under a sysfs root.
func CPU(root string) (*Hold, error) {
	return take("cpu", func(h *Hold) (j journal, err error) {
		if j.CPU, err = sysfs.OpenCPUFreq(root); err == nil {
			err = j.CPU.CheckCool()
		}
		h.dial = j.CPU
		return j, err
	})
}

// GPU takes hold of the clock of the GPU with a UUID, or with "" of the only GPU.
func GPU(uuid string) (*Hold, error) {
	gpu, err := findGPU(uuid)
	if err != nil {
		return nil, err
	}
	h, err := take("gpu-"+gpu.UUID(), func(h *Hold) (journal, error) {
		h.dial = gpu
		return journal{GPU: gpu.UUID()}, nil
	})
	if err != nil {
		return nil, errors.Join(err, gpu.Close())
	}
	h.closers = append(h.closers, gpu.Close)
	return h, nil
}

func findGPU(uuid string) (found nvidia.GPU, err error) {
	gpus, err := nvidia.Find()
	var others []string
	for _, g := range gpus {
		if strings.EqualFold(g.UUID(), strings.TrimPrefix(uuid, "GPU-")) || uuid == "" && len(gpus) == 1 {
			found = g
		} else {
			others, err = append(others, g.UUID()), errors.Join(err, g.Close())
		}
	}
	if found != nil {
		return found, nil
	}
	if others != nil {
		err = errors.Join(fmt.Errorf("no GPU has the UUID %q; give one of %v", uuid, others), err)
	}
	return nil, err
}

func take(name string, open func(*Hold) (journal, error)) (_ *Hold, err error) {
	path, err := filepath.Abs(filepath.Join(Dir(), name+journalSuffix))
	if err != nil {
		return nil, err
	}
	lock, err := lockJournal(path)
	if err != nil {
		return nil, err
	}
	h := &Hold{journal: path, closers: []func() error{lock.Close}}
	defer func() {
		if err != nil {
			err = errors.Join(err, h.release())
		}
	}()
	// An earlier holder may have died together with its watcher.
	if _, err := replay(path); err != nil {
		return nil, err
	}
	j, err := open(h)
	if err != nil {
		return nil, err
	}
	if h.frequencies = h.dial.Frequencies(); len(h.frequencies) == 0 {
		return nil, errors.New("the clock's frequencies cannot be read")
	}
	stop, err := startWatcher(path, lock)
	if err != nil {
		return nil, fmt.Errorf("starting the process that restores the clock: %w", err)
	}
	h.closers = append(h.closers, stop)
	if err := write(path, j); err != nil {
		return nil, err
	}
	// Writing the settings that are in force shows whether writing is allowed.
	if err = h.dial.Restore(); err != nil && (j.CPU == nil || j.CPU.Unchanged()) {
		err = errors.Join(err, os.Remove(path))
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

func write(path string, j journal) error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(path, data, atomicfile.Options{Perm: 0o644, Leftovers: leftovers})
}

// Frequencies lists what the clock can be set to, in rising MHz.
func (h *Hold) Frequencies() []int { return slices.Clone(h.frequencies) }

// Set changes the clock.
func (h *Hold) Set(mhz int) error {
	if lo, hi := h.frequencies[0], h.frequencies[len(h.frequencies)-1]; mhz < lo || mhz > hi {
		return fmt.Errorf("the clock runs from %d to %d MHz, not at %d", lo, hi, mhz)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.dial == nil {
		return errors.New("the clock has been closed")
	}
	return h.dial.Set(mhz)
}

// Close restores the clock and lets go of it.
func (h *Hold) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.dial == nil {
		return nil
	}
	err := h.dial.Restore()
	if h.dial = nil; err == nil {
		err = os.Remove(h.journal)
	} else {
		err = fmt.Errorf("%w; `troika energy restore` tries again", err)
	}
	return errors.Join(err, h.release())
}

func (h *Hold) release() (err error) {
	for _, closer := range slices.Backward(h.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// replay restores the clock that a journal describes, if there is a journal,
// and then removes that. The caller has its lock.
func replay(path string) (found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	var j journal
	switch err = json.Unmarshal(data, &j); {
	case err != nil || j.CPU == nil && j.GPU == "":
		return true, fmt.Errorf("%s is damaged; check the clock's settings by hand, and remove the file", path)
	case j.CPU != nil:
		err = j.CPU.Restore()
	default:
		var gpu nvidia.GPU
		if gpu, err = findGPU(j.GPU); err == nil {
			err = errors.Join(gpu.Restore(), gpu.Close())
		}
	}
	if err != nil {
		return true, fmt.Errorf("restoring from %s: %w", path, err)
	}
	return true, os.Remove(path)
}

// Restore replays every journal whose holder is gone, and names their clocks.
func Restore() (restored []string, failures error) {
	entries, err := os.ReadDir(Dir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		name, isJournal := strings.CutSuffix(entry.Name(), journalSuffix)
		if !isJournal {
			continue
		}
		path, found := filepath.Join(Dir(), entry.Name()), false
		lock, err := lockJournal(path)
		if err == nil {
			found, err = replay(path)
			err = errors.Join(err, lock.Close())
		}
		if failures = errors.Join(failures, err); found && err == nil {
			restored = append(restored, name)
		}
	}
	return restored, failures
}
