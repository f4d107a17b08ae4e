// Package swf reads job logs in the Standard Workload Format.
package swf

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/troika/troika/internal/io/csvfile"
)

// Limits on a log. Past them [Read] returns an error.
const (
	MaxJobs       = 2_000_000
	maxLines      = 5_000_000 // with comments and rows that are skipped
	MaxLine       = 1 << 16   // bytes
	MaxBytes      = 1 << 30   // after decompression
	maxSeconds    = 1e10
	maxProcessors = 1e7
)

// The fields that are read, counting from 0, and the number on a line.
const (
	submitField    = 1
	runField       = 3
	allocatedField = 4
	requestedField = 7
	fieldCount     = 18
)

// ErrNoJobs is returned for a log in which no job can be replayed.
var ErrNoJobs = errors.New("no usable jobs")

// Job is one row of a log. Times are in seconds.
type Job struct {
	Submit, Run, Processors float64
}

// Log holds a log's usable jobs, by submit time, and counts the other rows.
type Log struct {
	Jobs         []Job
	NoSubmit     int // submit time -1
	NoRun        int // run time -1 or 0
	NoProcessors int // allocated and requested processors both -1 or 0
}

// Skipped returns the number of rows that were left out.
func (l *Log) Skipped() int { return l.NoSubmit + l.NoRun + l.NoProcessors }

// ReadFile is [Read] for the named file.
func ReadFile(path string) (*Log, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	log, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return log, nil
}

// Read reads a plain or gzipped log. Fields are split by white space or, as a
// spreadsheet saves them, by commas or semicolons. Comments, empty rows and any
// text above the first job are passed over.
func Read(r io.Reader) (*Log, error) {
	r, err := csvfile.Unpack(r)
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: r, N: MaxBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, MaxLine)
	lines.Split(splitLines)

	log := &Log{}
	var rowErr error
	number := 0
	for rowErr == nil && number <= maxLines && lines.Scan() {
		number++
		rowErr = log.add(lines.Text())
	}
	// A failed read leaves half a row, whose error would hide the cause.
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than %d bytes: this is not a Standard Workload Format log", number+1, MaxLine)
	case err != nil:
		return nil, fmt.Errorf("cannot read to the end, the file may be cut short or damaged: %w", err)
	case limited.N == 0 || number > maxLines:
		return nil, fmt.Errorf("the log is longer than %d bytes or %d lines: replay a part of it", MaxBytes, maxLines)
	case rowErr != nil:
		return nil, fmt.Errorf("line %d: %w", number, rowErr)
	case len(log.Jobs) == 0:
		return nil, fmt.Errorf("%w (%d rows skipped): a job is a line of %d numbers with a submit time, a run time and processors",
			ErrNoJobs, log.Skipped(), fieldCount)
	}
	slices.SortStableFunc(log.Jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return log, nil
}

// splitLines is bufio.ScanLines, with a lone CR ending a line too.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	if i := slices.IndexFunc(data, func(b byte) bool { return b == '\r' || b == '\n' }); i >= 0 && i+1 < len(data) &&
		data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *Log) add(line string) error {
	fields, comma := split(line)
	if len(fields) == 0 {
		return nil
	}
	if len(l.Jobs)+l.Skipped() == 0 && !looksLikeJob(fields) {
		return nil // a title or column names
	}
	if len(fields) != fieldCount {
		return fmt.Errorf("%d fields where a job has %d: mend the row, or start it with ; to make it a comment", len(fields), fieldCount)
	}

	var err error
	value := func(field int, name string, limit float64) float64 {
		v, parseErr := number(fields[field], comma)
		switch valid := v == -1 || v >= 0 && v <= limit; {
		case err != nil:
		case errors.Is(parseErr, csvfile.ErrAmbiguous):
			err = fmt.Errorf("field %d (%s) is %s: %w", field+1, name, fields[field], parseErr)
		case parseErr != nil || !valid:
			err = fmt.Errorf("field %d (%s) is %q: write a plain number from 0 to %g, or -1 for unknown", field+1, name, fields[field], limit)
		}
		return v
	}
	j := Job{
		Submit:     value(submitField, "submit time", maxSeconds),
		Run:        value(runField, "run time", maxSeconds),
		Processors: value(allocatedField, "processors allocated", maxProcessors),
	}
	if j.Processors <= 0 {
		j.Processors = value(requestedField, "processors requested", maxProcessors)
	}
	switch {
	case err != nil:
		return err
	case j.Submit < 0:
		l.NoSubmit++
	case j.Run <= 0:
		l.NoRun++
	case j.Processors <= 0:
		l.NoProcessors++
	case len(l.Jobs) == MaxJobs:
		return fmt.Errorf("more than %d jobs: replay a part of the log", MaxJobs)
	default:
		l.Jobs = append(l.Jobs, j)
	}
	return nil
}

// split returns a line's fields, or none for a comment or an empty row, and their separator.
func split(line string) ([]string, rune) {
	padding := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"\ufeff\x1a", r) }
	line = strings.TrimFunc(line, padding)
	if strings.HasPrefix(line, ";") || strings.HasPrefix(line, "#") {
		return nil, 0
	}
	for _, comma := range ";," {
		if strings.Count(line, string(comma)) >= fieldCount-1 {
			fields := strings.Split(line, string(comma))
			for i, f := range fields {
				fields[i] = strings.TrimFunc(f, padding)
			}
			for len(fields) > 0 && fields[len(fields)-1] == "" {
				fields = fields[:len(fields)-1]
			}
			return fields, comma
		}
	}
	line, _, _ = strings.Cut(line, ";")
	return strings.FieldsFunc(line, padding), ' '
}

// looksLikeJob reports whether most fields are numbers, so that a damaged first
// job is reported and not taken for a title.
func looksLikeJob(fields []string) bool {
	numbers := 0
	for _, f := range fields {
		if _, err := number(f, ' '); err == nil {
			numbers++
		}
	}
	return numbers >= 3 && 2*numbers > len(fields)
}

func number(field string, comma rune) (float64, error) {
	return csvfile.Number(strings.Replace(field, "\u2212", "-", 1), comma)
}
