package energy

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/troika/troika/internal/io/csvfile"
)

// columns are those of a profile. The last two are optional.
var columns = []string{"region", "mhz", "seconds", "joules", "calls", "predicted"}

const required = 4

// LoadProfile reads a profile from a file, as [ReadProfile] does.
func LoadProfile(path string) (Profile, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadProfile(f, path)
}

// ReadProfile reads CSV with the columns region, mhz, seconds and joules, and
// optionally calls and predicted. Other columns are ignored. An error about the
// text wraps [ErrInvalid] and begins with name and the line.
func ReadProfile(r io.Reader, name string) (Profile, error) {
	// Two known names make a header, so that a missing column can be named.
	rows, err := csvfile.NewReader(r, func(fields []string) bool {
		return len(slices.DeleteFunc(slices.Clone(fields), func(f string) bool { return column(f) < 0 })) >= 2
	})
	line := 1
	var p Profile
	if errors.Is(err, csvfile.ErrNoHeader) {
		err = fmt.Errorf("%w: want the columns %s", err, strings.Join(columns[:required], ","))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	} else {
		p, err = readRows(rows)
		line = rows.Line
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w: %w", name, line, ErrInvalid, err)
	}
	return p, nil
}

func column(heading string) int { return slices.Index(columns, strings.ToLower(heading)) }

func readRows(rows *csvfile.Reader) (Profile, error) {
	at := slices.Repeat([]int{-1}, len(columns))
	for i, heading := range rows.Header {
		if c := column(heading); c >= 0 && at[c] >= 0 {
			return nil, fmt.Errorf("the column %s appears twice", columns[c])
		} else if c >= 0 {
			at[c] = i
		}
	}
	if c := slices.Index(at[:required], -1); c >= 0 {
		return nil, fmt.Errorf("the column %s is missing: want %s", columns[c], strings.Join(columns[:required], ","))
	}
	var p Profile
	seen := history{lines: map[Row]int{}, names: map[string]string{}}
	for {
		fields, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && p == nil:
			return nil, errors.New("there are no rows under the header")
		case errors.Is(err, io.EOF):
			return p, seen.misspelt(p, &rows.Line)
		case err != nil:
			return nil, err
		case strings.Join(fields, "") == "" || slices.Equal(fields, rows.Header):
			continue
		case strings.Join(fields[min(len(rows.Header), len(fields)):], "") != "":
			return nil, fmt.Errorf("it has %d fields and the header %d: put quotes round any that holds %q", len(fields), len(rows.Header), rows.Comma)
		case len(p) == maxRows:
			return nil, fmt.Errorf("a profile may have up to %d rows", maxRows)
		}
		cells := make([]string, len(columns))
		for c, i := range at {
			if 0 <= i && i < len(fields) {
				cells[c] = fields[i]
			}
		}
		row, err := parseRow(cells, rows)
		if err == nil {
			err = seen.add(row, rows.Line)
		}
		if err != nil {
			return nil, err
		}
		p = append(p, row)
	}
}

// history is the rows so far, by which a new one may prove to be a mistake.
type history struct {
	lines map[Row]int       // by region and frequency
	names map[string]string // by how they look
	sum   Total
}

func (h *history) add(row Row, line int) error {
	key := Row{Region: row.Region, MHz: row.MHz}
	looks := strings.Join(strings.FieldsFunc(norm.NFKC.String(row.Region), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-3*b }
	switch name, known := h.names[looks]; {
	case h.lines[key] > 0:
		return fmt.Errorf("duplicate row: region %q at %d MHz is also on line %d", row.Region, row.MHz, h.lines[key])
	case known && name != row.Region:
		return fmt.Errorf("the region %q looks like %q but differs in spaces or unseen characters: spell them alike", row.Region, name)
	case !known && len(h.lines) > 1 && strings.Contains(strings.ToLower(looks), "total") && near(row.Seconds, h.sum.Seconds) && near(row.Joules, h.sum.Joules):
		return fmt.Errorf("%q is the sum of the rows above, not a region: remove the row", row.Region)
	}
	h.lines[key], h.names[looks], h.sum = line, row.Region, Total{h.sum.Seconds + row.Seconds, h.sum.Joules + row.Joules}
	return nil
}

// misspelt looks for two names that differ only in case or a last full stop, and have
// no frequency in common as two regions would. It sets line to that of the second.
func (h *history) misspelt(p Profile, line *int) error {
	stem := func(r Row) string { return strings.ToLower(strings.TrimSuffix(r.Region, ".")) }
	first, distinct := map[string]string{}, map[string]bool{}
	for _, r := range p {
		first[stem(r)] = cmp.Or(first[stem(r)], r.Region)
	}
	for _, r := range p {
		distinct[r.Region] = distinct[r.Region] || h.lines[Row{Region: first[stem(r)], MHz: r.MHz}] > 0
	}
	if i := slices.IndexFunc(p, func(r Row) bool { return !distinct[r.Region] }); i >= 0 {
		*line = h.lines[Row{Region: p[i].Region, MHz: p[i].MHz}]
		return fmt.Errorf("the region %q looks like %q: spell them alike, or rename one", p[i].Region, first[stem(p[i])])
	}
	return nil
}

// decimalMHz matches a frequency whose mark can only be a decimal one, since no
// clock runs at 100 GHz. The rest of its row is then read in the same way.
var decimalMHz = regexp.MustCompile(`^\d{3,}[.,]\d+$`)

// parseRow reads cells in the order of columns.
func parseRow(cells []string, rows *csvfile.Reader) (row Row, err error) {
	if row.Region = csvfile.ParseText(cells[0]); !utf8.ValidString(row.Region) {
		return row, fmt.Errorf("the region %q is not UTF-8: save the file as that", row.Region)
	}
	if cells[4] == "" {
		cells[4] = "1"
	}
	var numbers [5]float64
	decimal := decimalMHz.MatchString(cells[1])
	for c := 1; c < len(numbers); c++ {
		text, whole := cells[c], c == 1 || c == 4
		n, err := rows.Number(text)
		if decimal && errors.Is(err, csvfile.ErrAmbiguous) && strings.Contains(cells[1], ".") {
			err = nil
		}
		switch {
		case errors.Is(err, csvfile.ErrAmbiguous):
			return row, fmt.Errorf("%s is %s: %w", columns[c], text, err)
		case text == "":
			return row, fmt.Errorf("%s is missing", columns[c])
		case err != nil || math.IsNaN(n) || math.IsInf(n, 0) || strings.ContainsAny(text, "_xX"):
			return row, fmt.Errorf("%s is %q: want a plain number such as 1200 or 0.25", columns[c], text)
		case n < 0:
			return row, fmt.Errorf("%s is %s, which is negative", columns[c], text)
		case whole && (n < 1 || n != math.Trunc(n) || n > 1<<53 || csvfile.Grouped(text) && !decimal):
			return row, fmt.Errorf("%s is %s: want a whole number of 1 or more, with no separator", columns[c], text)
		}
		numbers[c] = n
	}
	row.MHz, row.Seconds, row.Joules, row.Calls = int(numbers[1]), numbers[2], numbers[3], int64(numbers[4])
	switch strings.ToLower(cells[5]) {
	case "true", "t", "yes", "y", "1", "1.0", "predicted":
		row.Predicted = true
	case "false", "f", "no", "n", "0", "0.0", "measured", "":
	default:
		return row, fmt.Errorf("predicted is %q: want true or false", cells[5])
	}
	return row, row.check()
}

// WriteCSV writes the profile as [ReadProfile] reads it. A name that a spreadsheet
// would take for a formula, a number or a date gets an apostrophe before it, which
// ReadProfile removes.
func (p Profile) WriteCSV(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, strings.Join(columns, ","))
	for _, r := range p {
		fmt.Fprintf(out, "%s,%d,%v,%v,%d,%t\n", csvfile.Text(r.Region), r.MHz, r.Seconds, r.Joules, max(r.Calls, 1), r.Predicted)
	}
	return out.Flush()
}
