package replay

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/troika/troika/internal/io/csvfile"
)

const (
	timeColumn = "time_ms"
	maxColumns = 1024
	maxRows    = 2_000_000
	maxValues  = 20_000_000 // rows times parameters
)

// Open reads a recorded space from a file.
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

// Read reads a recorded space, as CSV or as a cache file of Kernel Tuner's. Either may be gzipped.
func Read(r io.Reader) (*Table, error) {
	r, err := csvfile.Unpack(r)
	if err != nil {
		return nil, err
	}
	text := bufio.NewReader(r)
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("cannot read to the end: %w", err)
	}
	if startOfCache.Match(start) {
		return readCache(text)
	}
	return readCSV(text)
}

// readCSV reads a table whose header names the parameters and time_ms. Each row
// gives a configuration and its time, which is empty if it failed.
func readCSV(r io.Reader) (*Table, error) {
	rows, err := csvfile.NewReader(r, func(fields []string) bool { return slices.ContainsFunc(fields, isTime) })
	if errors.Is(err, csvfile.ErrNoHeader) {
		return nil, fmt.Errorf("%w: want a line such as block_size,tile,%s", err, timeColumn)
	} else if err != nil {
		return nil, err
	}
	b, err := newBuilder(rows.Header, slices.IndexFunc(rows.Header, isTime), true)
	for err == nil {
		var row []string
		if row, err = rows.Read(); errors.Is(err, io.EOF) {
			return b.finish()
		} else if err == nil {
			err = b.add(row, rows.Line, rows.Number)
		}
	}
	return nil, fmt.Errorf("line %d: %w", rows.Line, err)
}

func isTime(name string) bool {
	return strings.EqualFold(strings.NewReplacer(" ", "_", "-", "_").Replace(name), timeColumn)
}

// parseTime returns NaN for a failed configuration.
func parseTime(text string, number numberParser) (float64, error) {
	if text == "" {
		return math.NaN(), nil
	}
	ms, err := number(text)
	switch {
	case errors.Is(err, csvfile.ErrAmbiguous):
		return 0, fmt.Errorf("%s is %s: %w", timeColumn, text, err)
	case err != nil || ms <= 0:
		return 0, fmt.Errorf("%s is %q: want a positive number such as 1.25, or nothing for a failure", timeColumn, text)
	case math.IsInf(ms, 1):
		return math.NaN(), nil
	}
	return ms, nil
}
