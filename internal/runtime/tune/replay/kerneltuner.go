package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/troika/troika/internal/io/csvfile"
)

const (
	maxCacheBytes = 1 << 30
	// Older versions of Kernel Tuner give a failed configuration a time of at least failedTime.
	failedTime = 1e20
)

var startOfCache = regexp.MustCompile(`^\s*\{\s*"`)

// cacheEntry is one configuration with its measurements.
type cacheEntry struct {
	line   int
	fields json.RawMessage
}

// cacheReader gathers what a replay needs from one of Kernel Tuner's cache files.
type cacheReader struct {
	*json.Decoder
	text          []byte
	counted, line int // the line at that offset

	names   []string
	entries []cacheEntry
	byKey   map[string]int
}

// readCache reads a cache file of Kernel Tuner's. That program appends to it as it runs, so
// the entries before any place where it ends are kept.
func readCache(r io.Reader) (*Table, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxCacheBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read to the end: %w", err)
	}
	if len(text) > maxCacheBytes {
		return nil, fmt.Errorf("it holds over %d GiB of text, which is the limit", maxCacheBytes>>30)
	}
	text = withoutPythonNumbers(bytes.TrimRight(text, "\x00")) // a crash of the machine may leave zeros
	c := &cacheReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1, byKey: map[string]int{}}
	if err := c.eachField(c.topField); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("line %d: %w", c.currentLine(), err)
	}
	if len(c.names) == 0 {
		return nil, errors.New(`it is JSON, but has no "tune_params_keys", as Kernel Tuner's cache files do`)
	}
	b, err := newBuilder(append(slices.Clone(c.names), "time"), len(c.names), false)
	if err != nil {
		return nil, err
	}
	for _, e := range c.entries {
		row, err := e.row(c.names)
		if err == nil {
			err = b.add(row, e.line, func(text string) (float64, error) { return csvfile.Number(text, ',') })
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", e.line, err)
		}
	}
	return b.finish()
}

// withoutPythonNumbers turns the values that Python adds to JSON into null. It leaves strings as they are.
func withoutPythonNumbers(text []byte) []byte {
	var plain []byte
	copied, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == 'N' || c == 'I'):
			// Outside strings, only NaN and Infinity have these letters. The text may end within one.
			plain = append(append(plain, bytes.TrimSuffix(text[copied:i], []byte("-"))...), "null"...)
			copied = len(text) - len(bytes.TrimLeft(text[i:], "NaInfity"))
			i = copied - 1
		}
	}
	if plain == nil {
		return text
	}
	return append(plain, text[copied:]...)
}

func (c *cacheReader) currentLine() int {
	at := int(c.InputOffset())
	c.counted, c.line = at, c.line+bytes.Count(c.text[c.counted:at], []byte("\n"))
	return c.line
}

// eachField has read take the value of each field of an object.
func (c *cacheReader) eachField(read func(key string) error) error {
	open, err := c.Token()
	if err == nil && open != json.Delim('{') {
		return fmt.Errorf("found %v where an object should start", open)
	}
	for err == nil && c.More() {
		var key json.Token
		if key, err = c.Token(); err == nil {
			err = read(fmt.Sprint(key))
		}
	}
	if err == nil {
		_, err = c.Token()
	}
	return err
}

func (c *cacheReader) topField(key string) error {
	switch key {
	case "tune_params_keys":
		return c.Decode(&c.names)
	case "cache":
		return c.eachField(c.entry)
	}
	return c.Decode(new(json.RawMessage))
}

// entry lets a repeated key replace the earlier one, as Python does.
func (c *cacheReader) entry(key string) error {
	e := cacheEntry{line: c.currentLine()}
	if err := c.Decode(&e.fields); err != nil {
		return err
	}
	if at, repeated := c.byKey[key]; repeated {
		c.entries[at] = e
	} else {
		c.byKey[key], c.entries = len(c.entries), append(c.entries, e)
	}
	return nil
}

// row returns the entry as a line of CSV would have it.
func (e cacheEntry) row(names []string) (row []string, err error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(e.fields, &fields); err != nil {
		return nil, errors.New("the entry is not an object")
	}
	for _, name := range names {
		if fields[name] == nil {
			return nil, fmt.Errorf("%s has no value", name)
		}
		value, word := string(fields[name]), ""
		if json.Unmarshal(fields[name], &word) == nil && word != "" {
			value = word
		}
		row = append(row, value)
	}
	time := string(bytes.Trim(fields["time"], `"`))
	ms, err := strconv.ParseFloat(time, 64)
	if failed := err != nil || !(ms < failedTime) || fields["__error__"] != nil; failed {
		return append(row, ""), nil
	}
	return append(row, time), nil
}
