package harness

import (
	"context"
	"fmt"
	"math"
	"runtime"
)

// Suite is a group of cases. The -run flag matches "suite/case".
type Suite struct {
	Name  string
	Cases []Case
	Peers []*Peer // every peer that the cases use, so that a bundle can hold them

	Children []*Child // every child that the cases spawn
}

// Case is one measurement. An error from Run fails the benchmark, unless it
// comes from NotMeasured. A missed target does not.
type Case struct {
	Name string
	Run  func(b *B) error
}

// B is what a running case sees of the harness.
type B struct {
	Quick bool   // the user asked for small sizes and few rounds
	Data  string // the directory named by -data, or ""

	ctx     context.Context
	name    string
	session *session
	rows    []Row
}

// Context is cancelled by an interrupt.
func (b *B) Context() context.Context { return b.ctx }

// Threads is the number of threads that every contender may use.
func (b *B) Threads() int { return runtime.GOMAXPROCS(0) }

// Shared is a folder that all cases share, and that is removed after the last.
func (b *B) Shared() string { return b.session.dir }

// Pick returns quick under -quick, and otherwise full.
func Pick[T any](b *B, full, quick T) T {
	if b.Quick {
		return quick
	}
	return full
}

// Figure is a row that holds one number.
type Figure struct {
	Name   string // added to the case's name; may be empty
	Value  float64
	Unit   string
	Target Target
	Note   string
}

// Figure adds f to the report.
func (b *B) Figure(f Figure) {
	row := Row{Name: b.name, Value: f.Value, Unit: f.Unit, Target: f.Target, Note: f.Note}
	if f.Name != "" {
		row.Name += "/" + f.Name
	}
	row.Verdict = f.Target.judge(f.Value)
	b.rows = append(b.rows, row)
}

// Earlier returns the row of an earlier case of this run, by its full name.
func (b *B) Earlier(name string) (Row, bool) {
	for _, row := range b.session.report.Rows {
		if row.Name == name && row.Verdict != Skipped && row.Verdict != Failed {
			return row, true
		}
	}
	return Row{}, false
}

// Mean adds a figure whose value is the geometric mean of the ratios of earlier cases of a suite.
func (b *B) Mean(suite string, cases []Case, f Figure) error {
	logs := 0.0
	for _, c := range cases {
		row, ok := b.Earlier(suite + "/" + c.Name)
		if !ok || row.Ratio == 0 {
			return NotMeasured("it needs every case, and %s has no ratio", c.Name)
		}
		logs += math.Log(row.Ratio)
	}
	f.Value = math.Exp(logs / float64(len(cases)))
	b.Figure(f)
	return nil
}

// Last returns the row that this case added last.
func (b *B) Last() (Row, bool) {
	if len(b.rows) == 0 {
		return Row{}, false
	}
	return b.rows[len(b.rows)-1], true
}

// NotMeasured returns the error with which a case says that it cannot run on
// this machine. Rows that it has added already are kept.
func NotMeasured(format string, args ...any) error {
	return notMeasured(fmt.Sprintf(format, args...))
}

type notMeasured string

func (e notMeasured) Error() string { return "not measured: " + string(e) }

// Target is a bound on a figure or a ratio. The zero Target is none.
type Target struct {
	Op    string  `json:"op"` // ">=" or "<="
	Bound float64 `json:"bound"`
}

// AtLeast is met by bound and anything above it.
func AtLeast(bound float64) Target { return Target{">=", bound} }

// AtMost is met by bound and anything below it.
func AtMost(bound float64) Target { return Target{"<=", bound} }

func (t Target) judge(v float64) Verdict {
	switch {
	case t.Op == "":
		return ""
	case t.Op == ">=" && v >= t.Bound, t.Op == "<=" && v <= t.Bound:
		return Met
	}
	return Missed
}
