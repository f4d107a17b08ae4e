package hybrid

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troika/troika/internal/io/plain"
)

// String lays the report out as tables. Control characters in names are escaped.
func (r Report) String() string {
	var page plain.Page
	page.Table("LOOP", "STEPS", "TOTAL", "LATEST PER STEP", "SHARES")
	for _, l := range r.Loops {
		var shares []string
		for _, d := range l.Devices {
			shares = append(shares, d.ID+" "+percent(d.Share))
		}
		page.Row(l.Name, l.Steps, plain.Seconds(l.Seconds), plain.Seconds(l.StepSeconds), strings.Join(shares, ", "))
	}
	r.speedTables(&page)

	page.Table("DEVICE", "HELD", "MEMORY", "UPLOADED", "DOWNLOADED", "NAME")
	for _, d := range r.Devices {
		if d.Used {
			page.Row(d.ID, plain.Bytes(d.Held), plain.Bytes(d.Memory), plain.Bytes(d.Uploaded), plain.Bytes(d.Downloaded), d.Name)
		}
	}

	page.Table("TUNER", "STATE", "TRIALS", "GAIN", "BEST VALUES")
	for _, t := range r.AllTuners() {
		page.Row(t.ID, t.Phase, t.Trials, t.gainText(), t.bestText())
	}

	page.Table("NOTE ON", "")
	r.notes(page.Row)
	page.Value("tasks", r.Tasks)
	for _, name := range slices.Sorted(maps.Keys(r.Sections)) {
		page.Value(name, r.Sections[name])
	}
	return page.String()
}

// speedTables says where the time goes, beside what the devices could do.
func (r Report) speedTables(page *plain.Page) {
	page.Table("LOOP AND CALL", "TIME", "LATEST PER STEP", "GB/S", "OF CEILING", "GFLOP/S", "OF CEILING", "LIMIT")
	row := func(name string, share, seconds float64, s Speed) {
		figure := func(x float64, format func(float64) string) string {
			switch {
			case x == 0:
				return "-"
			case s.Rough:
				return "~" + format(x)
			}
			return format(x)
		}
		bandwidth := figure(s.OfMemory, func(x float64) string { return percent(x) + " memory" })
		if s.OfCache > 0 {
			bandwidth = figure(s.OfCache, percent) + " cache"
		}
		page.Row(name, percent(share), plain.Seconds(seconds), figure(s.GBps, plain.Number), bandwidth,
			figure(s.Gflops, plain.Number), figure(s.OfArithmetic, percent), cmp.Or(s.Limit, "-"))
	}
	for _, l := range r.Loops {
		if len(l.Calls) > 0 {
			row(l.Name, l.TimeShare, l.StepSeconds, l.Speed)
		}
		for _, c := range l.Calls {
			if c.Count > 1 {
				c.Name = fmt.Sprintf("%s (%d calls)", c.Name, c.Count)
			}
			row("  "+c.Name, c.TimeShare, c.StepSeconds, c.Speed)
		}
	}

	page.Table("CEILINGS OF", "MEMORY GB/S", "CACHE GB/S", "FLOAT64 GFLOP/S", "FLOAT32 GFLOP/S")
	for _, d := range r.Devices {
		if c := d.Ceilings; d.Used && c != (Ceilings{}) {
			page.Row(d.ID, plain.Number(c.MemoryGBps), plain.Number(c.CacheGBps), plain.Number(c.Gflops64), plain.Number(c.Gflops32))
		}
	}

	page.Table("ADVICE ON", "")
	for _, l := range r.Loops {
		for _, line := range l.Advice {
			page.Row(l.Name, line)
		}
	}
}

func percent(fraction float64) string {
	if 0 < fraction && fraction < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

// AllTuners lists the tuners of NewTuner, and then those of each loop.
func (r Report) AllTuners() []TunerReport {
	all := slices.Clone(r.Tuners)
	for _, l := range r.Loops {
		all = append(all, l.Tuning...)
	}
	return all
}

func (t TunerReport) gainText() string {
	switch {
	case t.GainNote == "":
		return fmt.Sprintf("%.2fx", t.Gain)
	case t.Gain == 1: // there is no figure
		return "-"
	}
	return fmt.Sprintf("%.2fx (see note)", t.Gain)
}

func (t TunerReport) bestText() string {
	var values []string
	for _, p := range t.Params {
		text := p.Name + "=" + t.Best[p.Name]
		if p.Pinned {
			text += " (" + p.Source.String() + " pin)"
		}
		values = append(values, text)
	}
	return strings.Join(values, " ")
}

// notes gives all that the report says in words, each with its subject.
func (r Report) notes(row func(cells ...any)) {
	note := func(subject, verb, text string) {
		if text != "" {
			row(subject, verb+strings.ReplaceAll(text, "\n", "; "))
		}
	}
	for _, d := range r.Devices {
		note(d.ID, "left out: ", d.Reason)
		note(d.ID, "", d.Miscompiled)
	}
	for _, l := range r.Loops {
		note(l.Name, "ended early: ", l.Error)
		for _, d := range l.Devices {
			note(l.Name+"@"+d.ID, "sits out: ", d.Reason)
		}
		for _, o := range l.Ordered {
			note(l.Name+"."+o.Kernel, o.Way+": ", o.Why)
		}
		if o := l.Outcome; o != nil {
			note(l.Name, "", fmt.Sprintf("saves %.1f%% of %s for %.1f%% more time", o.Saving, o.Objective, o.Slowdown))
		}
	}
	for _, t := range r.AllTuners() {
		note(t.ID, "", t.Error)
		if t.Gain != 1 {
			note(t.ID, "its gain is ", t.GainNote)
		}
	}
	for _, k := range r.Kernels {
		note(k.Name, "", k.Promises)
		for _, on := range slices.Sorted(maps.Keys(k.Running)) {
			note(k.Name+"@"+on, "runs ", k.Running[on])
		}
		for _, why := range k.Dropped {
			note(k.Name, "dropped: ", why)
		}
	}
}
