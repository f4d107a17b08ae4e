package replay

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	timeColumn = "time_ms"
	maxBytes   = 128 << 20 // after decompression
	maxColumns = 1024
	maxTitle   = 20 // lines above the header
)

// Open reads a recorded space from a CSV file, which may be gzipped.
func Open(path string) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Read reads a recorded space. The header names the parameters and time_ms, and
// each row gives a configuration and its time, which is empty if it failed.
func Read(r io.Reader) (*Table, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	rows, header, above, err := findHeader(text)
	if err != nil {
		return nil, err
	}
	b, err := newBuilder(header)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", above+1, err)
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return b.finish()
		}
		if syntax := (*csv.ParseError)(nil); errors.As(err, &syntax) {
			return nil, fmt.Errorf("line %d: %w", above+syntax.StartLine, syntax.Err)
		} else if err != nil {
			return nil, err
		}
		line, _ := rows.FieldPos(0)
		if err := b.add(trim(row), above+line, rows.Comma); err != nil {
			return nil, fmt.Errorf("line %d: %w", above+line, err)
		}
	}
}

func readText(r io.Reader) ([]byte, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("damaged gzip file: %w", err)
		}
		r = unzipped
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read to the end: %w", err)
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it holds over %d MiB of text, which is the limit", maxBytes>>20)
	}
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, nil
}

// findHeader finds the first line with a time_ms column, which also shows the
// separator. It returns a reader of the rows below, and the lines above.
func findHeader(text []byte) (rows *csv.Reader, header []string, above int, err error) {
	for ; above <= maxTitle && len(text) > 0; above++ {
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		for _, comma := range ",;\t|" {
			if header, err = newReader(line, comma).Read(); err == nil && slices.ContainsFunc(trim(header), isTime) {
				rows = newReader(text, comma)
				_, err = rows.Read()
				return rows, header, above, err
			}
		}
		text = rest
	}
	return nil, nil, 0, fmt.Errorf("found no header: want a line such as block_size,tile,%s", timeColumn)
}

func newReader(text []byte, comma rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = comma, -1, true, comma != '\t'
	return r
}

func isTime(name string) bool {
	return strings.EqualFold(strings.NewReplacer(" ", "_", "-", "_").Replace(name), timeColumn)
}

func trim(row []string) []string {
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	return row
}

// parseTime returns NaN for a failed configuration.
func parseTime(text string, comma rune) (float64, error) {
	if text == "" {
		return math.NaN(), nil
	}
	number := text
	if comma == ';' && !strings.Contains(text, ".") {
		number = strings.Replace(text, ",", ".", 1) // semicolons go with decimal commas
	}
	ms, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil || ms <= 0:
		return 0, fmt.Errorf("%s is %q: want a positive number such as 1.25, or nothing for a failure", timeColumn, text)
	case math.IsInf(ms, 1):
		return math.NaN(), nil
	}
	return ms, nil
}
