package check

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

const failed = "FAILED"

// WritePage writes the report for a person to read.
func (r Report) WritePage(w io.Writer) error {
	page, m := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), r.Machine
	fmt.Fprintf(page, "Troika %s, %s, %s; %s, %d cores\n", m.Troika, m.Go, m.System, m.CPU, m.Cores)
	r.writeDevices(page)
	if len(r.Speeds) > 0 {
		fmt.Fprint(page, "\nSpeed, with the share of the device's copy bandwidth and the joules of a step\n")
		writeGrid(page, r.Speeds, func(row Row) string { return row.Device }, speedCell)
	}
	if len(r.Cores) > 0 {
		fmt.Fprint(page, "\nCPU speed by cores, with the gain over one core\n")
		writeGrid(page, r.Cores, func(row Row) string { return strconv.Itoa(row.Cores) }, r.coresCell)
	}
	r.writeMeters(page)

	problems := r.Problems()
	if len(problems) > 0 {
		fmt.Fprint(page, "\nProblems\n")
	}
	for _, p := range problems {
		first, _, _ := strings.Cut(p, "\n") // the JSON has a compiler's whole log
		fmt.Fprintf(page, "  %s\n", first)
	}
	fmt.Fprintln(page)
	if r.Quick && len(r.Speeds) > 0 {
		fmt.Fprintln(page, "The sizes were small, so the speeds mean little.")
	}
	switch {
	case !r.Finished:
		fmt.Fprintf(page, "NOT FINISHED: %s\n", r.Stopped)
	case len(problems) > 0:
		fmt.Fprintln(page, failed)
	case len(r.targets()) == 1:
		fmt.Fprintln(page, "Passed on the CPU alone. No GPU was checked.")
	default:
		fmt.Fprintln(page, "Passed: every device gave the CPU's bits.")
	}
	return page.Flush()
}

func (r Report) writeDevices(w io.Writer) {
	if len(r.Devices) == 0 {
		return
	}
	fmt.Fprint(w, "\nDevices\n")
	all := slices.Concat(r.Bits, r.Speeds, r.Cores)
	for _, target := range r.targets() {
		var facts []string
		if d := r.device(target); d.ID != "" {
			facts = append(facts, fmt.Sprintf("%s (%s)", d.Name, d.Driver))
			if d.CopyGBps > 0 {
				facts = append(facts, "copies at "+number(d.CopyGBps)+" GB/s")
			}
		}
		rows, same := 0, 0
		for _, row := range all {
			if row.Device == target {
				if rows++; row.Error == "" {
					same++
				}
			}
		}
		fmt.Fprintf(w, "  %s\tsame bits in %d of %d\t%s\n", target, same, rows, strings.Join(facts, "; "))
	}
	for _, d := range r.Devices {
		if !d.Used {
			fmt.Fprintf(w, "  %s\tleft out\t%s\n", d.ID, strings.ReplaceAll(d.Reason, "\n", "; "))
		}
	}
}

func (r Report) writeMeters(w io.Writer) {
	if len(r.Speeds) == 0 {
		return
	}
	fmt.Fprint(w, "\nEnergy meters\n")
	for _, m := range r.Meters {
		if m.Readable {
			m.Reason = "counted in the joules"
		}
		fmt.Fprintf(w, "  %s\t%s\n", m.Name, m.Reason)
	}
}

// writeGrid writes a line for each workload, and a column for each heading that a row has.
func writeGrid(w io.Writer, rows []Row, heading, cell func(Row) string) {
	var works, headings []string
	labels, cells := map[string]string{}, map[[2]string]string{}
	for _, row := range rows {
		if !slices.Contains(works, row.Work) {
			works, labels[row.Work] = append(works, row.Work), fmt.Sprintf("%d\t", row.N)
		}
		if !slices.Contains(headings, heading(row)) {
			headings = append(headings, heading(row))
		}
		text := failed
		if row.Error == "" {
			text, labels[row.Work] = cell(row), fmt.Sprintf("%d\t%s", row.N, row.Unit)
		}
		cells[[2]string{row.Work, heading(row)}] = text
	}
	fmt.Fprintf(w, "  work\tn\tunit\t%s\n", strings.Join(headings, "\t"))
	for _, work := range works {
		fmt.Fprintf(w, "  %s\t%s", work, labels[work])
		for _, h := range headings {
			fmt.Fprintf(w, "\t%s", cells[[2]string{work, h}])
		}
		fmt.Fprintln(w)
	}
}

func speedCell(row Row) string {
	text := number(row.Speed)
	if row.OfCopy > 0 {
		text += fmt.Sprintf(", %.0f%%", 100*row.OfCopy)
	}
	if row.StepJoules != nil {
		text += ", " + number(*row.StepJoules) + " J"
	}
	return text
}

func (r Report) coresCell(row Row) string {
	text := number(row.Speed)
	one := r.Cores[slices.IndexFunc(r.Cores, func(first Row) bool { return first.Work == row.Work })]
	if row.Cores > 1 && one.Speed > 0 {
		text += fmt.Sprintf(", %.1f×", row.Speed/one.Speed)
	}
	return text
}

// number keeps three significant digits, and large numbers whole.
func number(v float64) string {
	if v >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}
