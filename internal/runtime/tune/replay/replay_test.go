package replay_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/tune/replay"
	"github.com/troika/troika/optimize"
)

func read(t *testing.T, text string) *replay.Table {
	t.Helper()
	table, err := replay.Read(strings.NewReader(text))
	require.NoError(t, err, text)
	return table
}

func zipped(t *testing.T, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "block,mode,time_ms\n16,a,2.5\n8,b,\n16,b,1.25\n"
	for _, text := range []string{
		clean, zipped(t, clean), "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean),
		strings.ReplaceAll(clean, ",", "\t"), strings.ReplaceAll(clean, ",", " , "),
		strings.ReplaceAll(clean, "\n", "\r"),
		"time_ms,block,mode\n2.5,16,a\n,8,b\n1.25,16,b\n", "block,time_ms,mode\n16,2.5,a\n8,,b\n16,1.25,b\n",
		"block,mode,time_ms,remarks\n16,a,2.5,slow\n8,b,\n16,b,1.25,7\n",
		"block;mode;Time_MS\n16,0;a;2,5\n8;b;\n16;b;1,25\n",
		"My \"best\" run\n\nblock,mode,time_ms,\n\"16.0\",a,2.5,\n,,,\n\n8,b,NaN,\n16,b,125e-2,\n",
	} {
		table := read(t, text)
		assert.Equal(t, []string{"block", "mode"}, table.Names)
		require.Equal(t, 3, table.Len())
		assert.Equal(t, []string{"16", "8", "b"}, []string{table.Value(0, 0), table.Value(1, 0), table.Value(2, 1)})
		assert.True(t, math.IsNaN(table.Time(1)))
		assert.Equal(t, 2, table.Fastest([]int{1, 0, 2}))
		assert.Equal(t, 0.5, table.Score([]int{1, 0}))
		assert.Zero(t, table.Score([]int{1}))
	}
}

func TestKernelTunersCacheFiles(t *testing.T) {
	const head = `{
"device_name": "any", "tune_params_keys": ["block", "mode"], "tune_params": {"block": [8, 16], "mode": ["a", "b"]},
"cache": {`
	entries := []string{
		`"16,a": {"block": 16, "mode": "a", "time": 2.5, "times": [2.5, NaN], "GFLOP/s": Infinity}`,
		`"8,b": {"mode": "b", "block": 8, "time": "CompilationFailedConfig"}`,
		`"8,a": {"block": 8, "mode": "a", "__error__": "RuntimeFailedConfig"}`,
		`"16,b": {"block": 16, "mode": "b", "time": 1.25}`,
	}
	whole := head + "\n" + strings.Join(entries, ",\n") + "}\n}"
	for _, text := range []string{
		whole, zipped(t, whole), "\ufeff" + whole, strings.TrimSuffix(whole, "}\n}") + ",",
		strings.TrimSuffix(whole, "}\n}") + "\x00\x00", strings.Replace(whole, "1.25", `"1.25"`, 1), strings.Replace(whole, "Infinity", "-Infinity", 1),
	} {
		table := read(t, text)
		assert.Equal(t, []string{"block", "mode"}, table.Names)
		require.Equal(t, 4, table.Len())
		assert.Equal(t, "[2.5 NaN NaN 1.25] 8 b", fmt.Sprint([]float64{table.Time(0), table.Time(1), table.Time(2), table.Time(3)}, " ", table.Value(1, 0), " ", table.Value(1, 1)))
	}
	assert.Equal(t, "7", read(t, strings.ReplaceAll(whole, `"mode": "b"`, `"mode": 7`)).Value(1, 1))
	assert.Equal(t, `f("x", NaN)`, read(t, strings.ReplaceAll(whole, `"mode": "b"`, `"mode": "f(\"x\", NaN)"`)).Value(1, 1))
	for _, name := range []string{"BLOCK", "time_ms"} {
		assert.Equal(t, []string{"block", name}, read(t, strings.ReplaceAll(whole, "mode", name)).Names)
	}
	for n := strings.Index(whole, entries[1]); n < len(whole); n++ {
		kept := slices.DeleteFunc(slices.Clone(entries), func(e string) bool { return !strings.Contains(whole[:n], e) })
		assert.Equal(t, len(kept), read(t, whole[:n]).Len(), "cut at %d", n)
	}
	for text, want := range map[string]string{
		`{"a": 1}`: "tune_params_keys", head: "no rows",
		strings.Replace(whole, `"mode": "b", "block": 8`, `"block": 8`, 1): "line 5: mode has no value",
		strings.Replace(whole, `"8,a":`, `"8,a"`, 1):                       "line 6",
	} {
		_, err := replay.Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "no header",
		"a,b\n1,2\n":                          "no header",
		"a,time_ms\n":                         "no rows",
		"a,A,time_ms\n":                       `line 1: there are two columns called "A"`,
		"title\na,time_ms\n1,2\n2\n":          "line 4: it has 1 fields",
		"a,time_ms\n1,2,5\n":                  `line 2: field 3, "5"`,
		"a,time_ms\n1,\"1,234\"\n":            `line 2: time_ms is "1,234"`,
		"a;time_ms\n1;980\n2;1.250\n":         "line 3: time_ms is 1.250: its point may mark thousands",
		"a,time_ms\n1,-2\n":                   "positive number",
		"a,time_ms\n1,0\n":                    "positive number",
		"a,time_ms\n,2\n":                     "line 2: a has no value",
		"a,time_ms\n1,2\nTotal,2\n":           `line 3: a is "Total"`,
		"a,time_ms\n1,2\n1.0,3\n":             "line 3: it repeats the configuration on line 2",
		"a,time_ms\n1,2\n\"3,4\n":             "line 3:",
		zipped(t, "a,time_ms\n1,2\n")[:20]:    "cannot read to the end",
		strings.Repeat(",", 2000) + "time_ms": "limit",
	} {
		_, err := replay.Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestSearchSeesOnlyWhatItEvaluates(t *testing.T) {
	table := func(time func(row, a, b int) int) *replay.Table {
		text, row := []byte("a,b,time_ms\n"), 0
		for a := range 30 {
			for b := range a {
				text, row = fmt.Appendf(text, "%d,%d,%d\n", a, b, time(row, a, b)), row+1
			}
		}
		return read(t, string(text))
	}
	bowl := func(_, a, b int) int { return 1 + (a-20)*(a-20) + (b-7)*(b-7) }
	trace, err := table(bowl).Search(t.Context(), 40, optimize.Options{Seed: 3})
	require.NoError(t, err)
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(trace))), 40)
	assert.Equal(t, 1.0, table(bowl).Score(trace))

	altered, err := table(func(row, a, b int) int {
		if slices.Contains(trace, row) {
			return bowl(row, a, b)
		}
		return 1 + row%3
	}).Search(t.Context(), 40, optimize.Options{Seed: 3})
	require.NoError(t, err)
	assert.Equal(t, trace, altered)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = table(bowl).Search(ctx, 40, optimize.Options{})
	assert.ErrorIs(t, err, context.Canceled)
}
