package monitor

import (
	"encoding/json"

	"github.com/troika/troika/hybrid"
)

// Sections are read through their JSON, so that a program links the packages
// that make them, and the GPU library behind one, only if it uses them.

// energySection is part of an energy.Report.
type energySection struct{ Meters, Regions []joules }

type joules struct {
	Name   string
	Joules *float64
}

// job is part of a schedule.JobReport.
type job struct {
	Late, Finished bool
	Error          string
}

// worker is part of a schedule.WorkerStatus.
type worker struct {
	Name, State string
	Speed       float64
}

// section returns a section of an encodable report, or as much as fits a T.
func section[T any](r hybrid.Report, name string) (value T) {
	if data, ok := r.Sections[name].(json.RawMessage); ok {
		_ = json.Unmarshal(data, &value) // a program may use the name for something else
	}
	return value
}
