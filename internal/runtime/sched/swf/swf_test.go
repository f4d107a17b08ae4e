package swf

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const (
	tail  = " -1 -1 1 1 1 -1 -1 -1 -1 -1\n"
	first = "1 20 -1 100 4 552.21 -1 8" + tail
	rows  = first +
		"2 0 -1 7 -1 -1 -1 2" + tail + // falls back on the request
		"3 30 -1 0 4 -1 -1 4" + tail +
		"4 30 -1 -1 4 -1 -1 4" + tail +
		"5 30 -1 9 0 -1 -1 -1" + tail +
		"6 -1 -1 9 1 -1 -1 1" + tail
)

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestReadsLogsAsPeopleSaveThem(t *testing.T) {
	const clean = "; Version: 2.2\n;\n" + rows
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	want := &Log{Jobs: []Job{{0, 7, 2}, {20, 100, 4}}, NoRun: 2, NoProcessors: 1, NoSubmit: 1}
	for name, text := range map[string]string{
		"clean": clean, "gzip": zipped(clean), "BOM": "\ufeff" + rows, "UTF-16": utf16,
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"tabs": strings.ReplaceAll(clean, " ", "\t"), "commas": strings.ReplaceAll(rows, " ", ","),
		"semicolons":  strings.ReplaceAll(strings.ReplaceAll(rows, " ", ";"), ".", ","),
		"empty rows":  strings.ReplaceAll(clean, "\n", "\n \n"+strings.Repeat(",", 17)+"\n"),
		"title":       "Jobs of 2002\n\njob submit wait run\n" + rows,
		"no last end": strings.TrimSpace(clean), "comments": strings.ReplaceAll(rows, "\n", " ; note\n"),
	} {
		got, err := Read(strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestNamesWhatIsWrong(t *testing.T) {
	whole := zipped(strings.Repeat(rows, 50))
	for want, text := range map[string]string{
		"no usable jobs (0 rows":             "",
		"no usable jobs (1 rows":             "3 30 -1 0 4 -1 -1 4" + tail,
		"line 2: 4 fields":                   first + "2 0 -1 7\n",
		"line 1: 5 fields":                   "1 0 -1 7 4\n" + first,
		`line 1: field 4 (run time) is "1h"`: "1 0 -1 1h 4 -1 -1 4" + tail,
		`is "NaN"`:                           "1 NaN -1 1 4 -1 -1 4" + tail,
		`is "1,234"`:                         "1 1,234 -1 1 4 -1 -1 4" + tail,
		"may mark thousands":                 strings.ReplaceAll("1 1.234 -1 1 4 -1 -1 4"+tail, " ", ";"),
		`is "-7"`:                            "1 0 -1 -7 4 -1 -1 4" + tail,
		`is "1e30"`:                          "1 0 -1 1 1e30 -1 -1 4" + tail,
		"cut short":                          whole[:len(whole)-20],
		"longer than":                        strings.Repeat("x", 2*MaxLine),
	} {
		_, err := Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}
