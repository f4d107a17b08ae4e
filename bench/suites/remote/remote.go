// Package remote measures workers that join a job over NATS. The measuring is done by the
// program in the folder trial, so that the benchmark itself links no NATS.
package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/troika/troika/bench/internal/harness"
)

const trialPackage = "github.com/troika/troika/bench/suites/remote/trial"

// Suite holds the targets of remote workers.
var Suite = harness.Suite{Name: "remote", Cases: []harness.Case{
	{Name: "throughput", Run: throughput},
	{Name: "crowd", Run: crowd},
	{Name: "faults", Run: faults},
}}

// trial builds the program if need be, and returns the figures of one of its trials.
func trial(b *harness.B, name string, length time.Duration, flags ...string) (figures map[string]float64, err error) {
	program := filepath.Join(b.Shared(), "remote-trial")
	if _, err := os.Stat(program); err != nil {
		if runtime.GOOS != "linux" || exec.Command("go", "list", trialPackage).Run() != nil {
			return nil, harness.NotMeasured("needs Linux, Go, and to be run within Troika's source")
		}
		if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, trialPackage).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building the trials: %w\n%s", err, out)
		}
	}
	cmd := exec.CommandContext(b.Context(), program, append([]string{"-trial", name, "-length", length.String()}, flags...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	const cannotRun = 3
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == cannotRun {
		return nil, harness.NotMeasured("%s", strings.TrimSpace(stderr.String()))
	} else if err != nil {
		return nil, fmt.Errorf("%w: %s", err, stderr.String())
	}
	return figures, json.Unmarshal(out, &figures)
}

func throughput(b *harness.B) error {
	f, err := trial(b, "throughput", harness.Pick(b, 3*time.Second, 200*time.Millisecond), harness.Pick(b, "-rounds=5", "-rounds=1"))
	if err != nil {
		return err
	}
	for _, name := range []string{"loopback", "delayed"} {
		b.Figure(harness.Figure{
			Name: name, Value: f[name], Unit: "×", Target: harness.AtLeast(0.97),
			Note: fmt.Sprintf("over local workers; median chunk %.0f ms, against their %.0f", f[name+" chunk"], f["local chunk"]),
		})
	}
	return nil
}

func crowd(b *harness.B) error {
	f, err := trial(b, "crowd", harness.Pick(b, 20*time.Second, time.Second), harness.Pick(b, "-machines=500", "-machines=50"))
	if err != nil {
		return err
	}
	b.Figure(harness.Figure{Name: "busy", Value: f["busy"], Unit: "%", Target: harness.AtLeast(95), Note: fmt.Sprintf("from unknown speeds to the job's end; median chunk %.0f ms", f["chunk"])})
	b.Figure(harness.Figure{Name: "coordinator", Value: f["cores"], Unit: "cores", Target: harness.AtMost(0.5), Note: "with its NATS server"})
	return nil
}

func faults(b *harness.B) error {
	f, err := trial(b, "faults", harness.Pick(b, 5*time.Minute, 5*time.Second))
	if err != nil {
		return err
	}
	b.Figure(harness.Figure{
		Name: "over-bound", Value: f["over"], Unit: "%", Target: harness.AtMost(10),
		Note: fmt.Sprintf("every task once, after %.0f kills, %.0f interrupts, %.0f freezes, %.0f partitions and %.0f joins", f["kills"], f["interrupts"], f["freezes"], f["partitions"], f["joins"]),
	})
	b.Figure(harness.Figure{Name: "first-chunk", Value: f["first chunk"], Unit: "s", Target: harness.AtMost(1), Note: "the longest, from a process's start"})
	b.Figure(harness.Figure{Name: "removal", Value: f["removal"], Unit: "s", Target: harness.AtMost(5), Note: "the longest, from a kill, freeze or partition"})
	b.Figure(harness.Figure{Name: "return", Value: f["return"], Unit: "s", Note: "the longest, from the end of a freeze or partition to its next chunk"})
	b.Figure(harness.Figure{Name: "hand-back", Value: f["hand-back"], Unit: "s", Note: "the longest, from an interrupt"})
	return nil
}
