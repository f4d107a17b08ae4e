package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/internal/io/csvfile"
	"github.com/troika/troika/optimize"
)

// A builder gathers rows into a table.
type builder struct {
	table   Table
	header  []string
	time    int // the index of the time column
	columns []*column
	lines   []int
	// byHand is set for a table that someone may have typed. There, names that differ only in case,
	// and a column with both numbers and words, are likely slips.
	byHand bool
}

// A column numbers one parameter's values as they first appear.
type column struct {
	field   int
	ids     map[string]int
	values  []string
	numbers []float64 // NaN for a word
	lines   []int     // where each value first appears
}

func newBuilder(header []string, time int, byHand bool) (*builder, error) {
	if len(header) > maxColumns {
		return nil, fmt.Errorf("there are %d columns, and the limit is %d", len(header), maxColumns)
	}
	b := &builder{header: slices.Clone(header), time: time, byHand: byHand}
	for i, name := range header {
		if name == "" {
			continue // spreadsheets save empty columns
		}
		if slices.ContainsFunc(header[:i], func(other string) bool { return other == name || byHand && strings.EqualFold(other, name) }) {
			return nil, fmt.Errorf("there are two columns called %q", name)
		}
		if i != b.time {
			b.table.Names = append(b.table.Names, name)
			b.columns = append(b.columns, &column{field: i, ids: map[string]int{}})
		}
	}
	return b, nil
}

// numberParser reads a number as one file writes them.
type numberParser func(text string) (float64, error)

func (b *builder) add(row []string, line int, number numberParser) error {
	if !slices.ContainsFunc(row, func(field string) bool { return field != "" }) {
		return nil
	}
	if n := len(b.lines) + 1; n > maxRows || n*len(b.columns) > maxValues {
		return fmt.Errorf("the limits are %d rows and %d values: replay a part of the space", maxRows, maxValues)
	}
	if len(row) <= b.time {
		return fmt.Errorf("it has %d fields, and the header has %d", len(row), len(b.header))
	}
	for i, field := range row {
		if field != "" && (i >= len(b.header) || b.header[i] == "") {
			return fmt.Errorf("field %d, %q, has no name in the header", i+1, field)
		}
	}
	ms, err := parseTime(row[b.time], number)
	if err != nil {
		return err
	}
	p := make(optimize.Point, len(b.columns))
	for i, c := range b.columns {
		value := ""
		if c.field < len(row) {
			value = row[c.field]
		}
		if p[i], err = c.id(value, line, number); err != nil {
			return fmt.Errorf("%s is %s: %w", b.header[c.field], value, err)
		}
	}
	b.table.points, b.table.times, b.lines = append(b.table.points, p), append(b.table.times, ms), append(b.lines, line)
	return nil
}

// id gives two spellings of a number, such as 16 and 16.0, the same id.
func (c *column) id(text string, line int, number numberParser) (int, error) {
	if id, ok := c.ids[text]; ok {
		return id, nil
	}
	value := strings.Clone(text)
	x, err := number(text)
	if errors.Is(err, csvfile.ErrAmbiguous) {
		return 0, err
	} else if err != nil || math.IsInf(x, 0) {
		x = math.NaN()
	} else if math.Abs(x) < 1<<53 {
		value = strconv.FormatFloat(x, 'f', -1, 64)
	}
	id, ok := c.ids[value]
	if !ok {
		id = len(c.values)
		c.values, c.numbers, c.lines = append(c.values, value), append(c.numbers, x), append(c.lines, line)
	}
	c.ids[value], c.ids[text] = id, id
	return id, nil
}

// dropRemarks drops the columns after the time, unless rows differ only in them.
// They may hold other measurements, which would tell the search what it must not know.
func (b *builder) dropRemarks() {
	t := &b.table
	n := slices.IndexFunc(b.columns, func(c *column) bool { return c.field > b.time })
	if n < 1 {
		return
	}
	distinct := map[string]bool{}
	for _, p := range t.points {
		distinct[key(p[:n])] = true
	}
	if len(distinct) < len(t.points) {
		return
	}
	b.columns, t.Names, t.Ignored = b.columns[:n], t.Names[:n:n], t.Names[n:]
	for row, p := range t.points {
		t.points[row] = p[:n]
	}
}

// finish sorts each column's values into levels.
func (b *builder) finish() (*Table, error) {
	t := &b.table
	if len(t.points) == 0 {
		return nil, errors.New("there are no rows below the header, so nothing to search")
	}
	b.dropRemarks()
	for i, c := range b.columns {
		if id, empty := c.ids[""]; empty {
			return nil, fmt.Errorf("line %d: %s has no value", c.lines[id], t.Names[i])
		}
		order := make([]int, len(c.values))
		for id := range order {
			order[id] = id
		}
		slices.SortFunc(order, func(a, b int) int {
			return cmp.Or(cmp.Compare(c.numbers[a], c.numbers[b]), cmp.Compare(c.values[a], c.values[b]))
		})
		levels, values, numbers := make([]int, len(order)), make([]string, len(order)), make([]float64, len(order))
		for level, id := range order {
			levels[id], values[level], numbers[level] = level, c.values[id], c.numbers[id]
		}
		dim := optimize.Dim{Len: len(order)}
		if !math.IsNaN(numbers[0]) { // words sort first
			dim.Ordered, dim.Value = true, func(level int) float64 { return numbers[level] }
		} else if b.byHand && !math.IsNaN(numbers[len(numbers)-1]) {
			return nil, fmt.Errorf("line %d: %s is %q, but on other lines a number: use only numbers or only words",
				c.lines[order[0]], t.Names[i], values[0])
		}
		t.dims, t.values = append(t.dims, dim), append(t.values, values)
		for _, p := range t.points {
			p[i] = levels[p[i]]
		}
	}
	t.rows = make(map[string]int, len(t.points))
	for row, p := range t.points {
		if first, twice := t.rows[key(p)]; twice {
			return nil, fmt.Errorf("line %d: it repeats the configuration on line %d: keep one", b.lines[row], b.lines[first])
		}
		t.rows[key(p)] = row
	}
	return t, nil
}
