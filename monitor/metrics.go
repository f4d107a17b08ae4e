package monitor

import (
	"strconv"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/troika/troika/hybrid"
)

type metric struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

// Collector returns a runtime's metrics, for a registry of the program's own.
func Collector(rt *hybrid.Runtime) prometheus.Collector { return collector{rt} }

type collector struct{ rt *hybrid.Runtime }

var metrics []metric

func declare(kind prometheus.ValueType, name, help string, labels ...string) metric {
	metrics = append(metrics, metric{prometheus.NewDesc("troika_"+name, help, labels, nil), kind})
	return metrics[len(metrics)-1]
}

const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue

var (
	loopSteps    = declare(counter, "loop_steps_total", "Steps that a loop has run.", "loop")
	loopSeconds  = declare(counter, "loop_seconds_total", "Time in a loop's runs.", "loop")
	loopPoints   = declare(counter, "loop_points_total", "Points of a loop that a device has run.", "loop", "device")
	loopShare    = declare(gauge, "loop_share_ratio", "A device's share of a loop's latest steps.", "loop", "device")
	deviceUp     = declare(gauge, "device_up", "Whether a device is in use.", "device")
	deviceHeld   = declare(gauge, "device_held_bytes", "Memory that arrays hold on a device.", "device")
	deviceMemory = declare(gauge, "device_memory_bytes", "An accelerator's memory.", "device")
	deviceCopied = declare(counter, "device_copied_bytes_total", "Copies to and from an accelerator.", "device", "direction")
	tunerHolding = declare(gauge, "tuner_holding", "Whether a tuner is at rest, paused or idle.", "tuner")
	tunerTrials  = declare(gauge, "tuner_trials", "Configurations that a tuner's search has tried.", "tuner")
	tunerGain    = declare(gauge, "tuner_gain_ratio", "The cost of a tuner's start over that of its best.", "tuner")
	tasksPending = declare(gauge, "tasks_pending", "Tasks that are waiting or running.", "queue")
	tasksEnded   = declare(counter, "tasks_total", "Tasks that have ended.", "queue", "outcome")
	jobCount     = declare(gauge, "jobs", "Jobs that the scheduler lists.", "state")
	workerCount  = declare(gauge, "workers", "Workers that the scheduler lists.", "state")
	workerSpeed  = declare(gauge, "worker_tasks_per_second", "A worker's speed on the kind of job that it last ran.", "worker")
	meterJoules  = declare(counter, "meter_joules_total", "Energy that a meter has counted.", "meter")
	regionJoules = declare(counter, "region_joules_total", "Energy of a loop or region.", "region")
)

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, m := range metrics {
		out <- m.Desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	if c.rt == nil {
		out <- prometheus.NewInvalidMetric(loopSteps.Desc, errNoRuntime)
		return
	}
	put := func(m metric, value float64, labels ...string) {
		for i, label := range labels {
			if !utf8.ValidString(label) {
				labels[i] = strconv.Quote(label)
			}
		}
		out <- prometheus.MustNewConstMetric(m.Desc, m.kind, value, labels...)
	}
	r := encodable(c.rt.Report())
	for _, l := range r.Loops {
		put(loopSteps, float64(l.Steps), l.Name)
		put(loopSeconds, l.Seconds, l.Name)
		for _, d := range l.Devices {
			put(loopPoints, float64(d.Points), l.Name, d.ID)
			put(loopShare, d.Share, l.Name, d.ID)
		}
	}
	seen := map[string]bool{} // a driver may give several reasons under one ID
	for _, d := range r.Devices {
		if seen[d.ID] {
			continue
		}
		seen[d.ID] = true
		put(deviceUp, truth(d.Used), d.ID)
		put(deviceHeld, float64(d.Held), d.ID)
		if d.Memory > 0 {
			put(deviceMemory, float64(d.Memory), d.ID)
			put(deviceCopied, float64(d.Uploaded), d.ID, "upload")
			put(deviceCopied, float64(d.Downloaded), d.ID, "download")
		}
	}
	for _, t := range r.AllTuners() {
		put(tunerHolding, truth(t.Phase != "searching"), t.ID)
		put(tunerTrials, float64(t.Trials), t.ID)
		put(tunerGain, t.Gain, t.ID)
	}
	for _, t := range r.Tasks {
		put(tasksPending, float64(t.Pending), t.Name)
		put(tasksEnded, float64(t.Done), t.Name, "done")
		put(tasksEnded, float64(t.Failed), t.Name, "failed")
		put(tasksEnded, float64(t.Skipped), t.Name, "skipped")
	}
	for state, n := range countJobs(section[[]job](r, "jobs")) {
		put(jobCount, n, state)
	}
	workers := section[[]worker](r, "workers")
	for state, n := range countWorkers(workers) {
		put(workerCount, n, state)
	}
	clear(seen)
	for _, w := range workers {
		if !seen[w.Name] {
			seen[w.Name] = true
			put(workerSpeed, w.Speed, w.Name)
		}
	}
	energy := section[energySection](r, "energy")
	for m, list := range map[metric][]joules{meterJoules: energy.Meters, regionJoules: energy.Regions} {
		clear(seen)
		for _, j := range list {
			if j.Joules != nil && !seen[j.Name] {
				seen[j.Name] = true
				put(m, *j.Joules, j.Name)
			}
		}
	}
}

func countJobs(jobs []job) map[string]float64 {
	if jobs == nil {
		return nil
	}
	counts := map[string]float64{"on_time": 0, "late": 0, "finished": 0, "failed": 0}
	for _, j := range jobs {
		switch {
		case j.Error != "":
			counts["failed"]++
		case j.Finished:
			counts["finished"]++
		case j.Late:
			counts["late"]++
		default:
			counts["on_time"]++
		}
	}
	return counts
}

func countWorkers(workers []worker) map[string]float64 {
	if workers == nil {
		return nil
	}
	counts := map[string]float64{"idle": 0, "busy": 0, "overdue": 0, "left": 0, "lost": 0}
	for _, w := range workers {
		counts[w.State]++
	}
	return counts
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
