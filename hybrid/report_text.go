package hybrid

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troika/troika/internal/io/plain"
)

// String lays the report out as tables. Control characters in names are escaped.
func (r Report) String() string {
	var page plain.Page
	page.Table("LOOP", "STEPS", "TOTAL", "PER STEP", "SHARES")
	for _, l := range r.Loops {
		var shares []string
		for _, d := range l.Devices {
			shares = append(shares, fmt.Sprintf("%s %.0f%%", d.ID, 100*d.Share))
		}
		page.Row(l.Name, l.Steps, plain.Seconds(l.Seconds), plain.Seconds(l.StepSeconds), strings.Join(shares, ", "))
	}

	page.Table("DEVICE", "HELD", "MEMORY", "UPLOADED", "DOWNLOADED", "NAME")
	for _, d := range r.Devices {
		if d.Used {
			page.Row(d.ID, plain.Bytes(d.Held), plain.Bytes(d.Memory), plain.Bytes(d.Uploaded), plain.Bytes(d.Downloaded), d.Name)
		}
	}

	page.Table("TUNER", "STATE", "TRIALS", "GAIN", "BEST VALUES")
	for _, t := range r.AllTuners() {
		page.Row(t.ID, t.Phase, t.Trials, fmt.Sprintf("%.2fx", t.Gain), t.bestText())
	}

	page.Table("NOTE ON", "")
	r.notes(page.Row)
	page.Value("tasks", r.Tasks)
	for _, name := range slices.Sorted(maps.Keys(r.Sections)) {
		page.Value(name, r.Sections[name])
	}
	return page.String()
}

// AllTuners lists the tuners of NewTuner, and then those of each loop.
func (r Report) AllTuners() []TunerReport {
	all := slices.Clone(r.Tuners)
	for _, l := range r.Loops {
		all = append(all, l.Tuning...)
	}
	return all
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
