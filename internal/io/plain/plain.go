// Package plain lays values out as text that is safe to show in a terminal.
package plain

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// Text escapes whatever could move the cursor, reorder a line or hide.
func Text(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || n > 1) {
			b.WriteString(s[:n])
		} else {
			quoted := strconv.Quote(s[:n])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[n:]
	}
	return b.String()
}

// Seconds writes a time to three figures, such as "1.25 ms".
func Seconds(s float64) string { return scaled(s*1e9, 1000, "ns", "µs", "ms", "s") }

// Bytes writes a size to three figures, such as "1.25 MiB".
func Bytes(n int64) string { return scaled(float64(n), 1024, "B", "KiB", "MiB", "GiB", "TiB") }

func scaled(x, base float64, units ...string) string {
	if x == 0 {
		return "-"
	}
	for ; x >= base && len(units) > 1; units = units[1:] {
		x /= base
	}
	return Number(x) + " " + units[0]
}

// Number writes a quantity to three figures, or all its whole digits. Zero is a dash.
func Number(x float64) string {
	switch {
	case x == 0:
		return "-"
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// Page is a series of tables. Its zero value is empty.
type Page struct {
	text  strings.Builder
	table *tabwriter.Writer
	head  []any
}

// Table starts a table. It appears only if it gets a row.
func (p *Page) Table(head ...any) {
	if p.table != nil {
		_ = p.table.Flush() // a Builder cannot fail
	}
	p.table, p.head = nil, head
}

// Row adds a row to the table.
func (p *Page) Row(cells ...any) {
	if p.table == nil {
		if p.text.Len() > 0 {
			p.text.WriteByte('\n')
		}
		p.table = tabwriter.NewWriter(&p.text, 0, 0, 2, ' ', 0)
		p.Row(p.head...)
	}
	texts := make([]string, max(len(cells), len(p.head)))
	for i, cell := range cells {
		texts[i] = Text(fmt.Sprint(cell))
	}
	fmt.Fprintln(p.table, strings.Join(texts, "\t"))
}

// String ends the last table, and returns them all.
func (p *Page) String() string {
	p.Table()
	var b strings.Builder
	for line := range strings.Lines(p.text.String()) {
		b.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return b.String()
}
