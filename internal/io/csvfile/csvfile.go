// Package csvfile reads tables as people and spreadsheets save them: with any
// usual separator or line end, a byte-order mark, a title above the header, or gzipped.
package csvfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes = 128 << 20 // after decompression
	maxRow   = 1 << 20   // bytes, which each take some 40 in memory if they are separators
	maxTitle = 20        // lines above the header
)

// ErrNoHeader means that none of the first lines is the header.
var ErrNoHeader = errors.New("found no header")

var errLongRow = fmt.Errorf("a row takes over %d MiB, which is the limit; look for a quote that is not closed", maxRow>>20)

// A Reader gives the rows under a header, with each field trimmed.
type Reader struct {
	Header []string
	Comma  rune
	Line   int // of the header, and then of the row read last

	rows   *csv.Reader
	text   *io.LimitedReader // under rows
	above  int
	points func() bool // some number in the table has what can only be a decimal point
}

// NewReader finds the first line that isHeader accepts, which also shows the separator.
func NewReader(r io.Reader, isHeader func(fields []string) bool) (*Reader, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	for above := 0; above <= maxTitle && len(text) > 0; above++ {
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		if len(line) > maxRow {
			return nil, fmt.Errorf("line %d: %w", above+1, errLongRow)
		}
		for _, comma := range ",;\t|" {
			if header, err := split(bytes.NewReader(line), comma).Read(); err == nil && isHeader(trim(header)) {
				points := sync.OnceValue(func() bool { return decimalPoint.Match(rest) })
				body := &io.LimitedReader{R: bytes.NewReader(rest)}
				return &Reader{Header: header, Comma: comma, Line: above + 1, rows: split(body, comma), text: body, above: above + 1, points: points}, nil
			}
		}
		text = rest
	}
	return nil, ErrNoHeader
}

// Read returns the next row, which is valid until the next call, or io.EOF.
func (r *Reader) Read() ([]string, error) {
	r.text.N = maxRow
	row, err := r.rows.Read()
	if r.text.N == 0 {
		r.Line++
		return nil, errLongRow
	} else if syntax := (*csv.ParseError)(nil); errors.As(err, &syntax) {
		r.Line = r.above + syntax.StartLine
		return nil, syntax.Err
	} else if err != nil {
		return nil, err
	}
	line, _ := r.rows.FieldPos(0)
	r.Line = r.above + line
	return trim(row), nil
}

// Unpack returns the text in r, which may be gzipped and may have a byte-order mark.
func Unpack(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("damaged gzip file: %w", err)
		}
		r = unzipped
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

func readText(r io.Reader) ([]byte, error) {
	r, err := Unpack(r)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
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

func split(text io.Reader, comma rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = comma, -1, true, comma != '\t'
	return r
}

func trim(row []string) []string {
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	return row
}
