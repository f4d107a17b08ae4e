package csvfile_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/io/csvfile"
)

func hasName(fields []string) bool { return slices.Contains(fields, "name") }

func TestTextStaysText(t *testing.T) {
	for text, field := range map[string]string{
		"solve": "solve", "größe 2": "größe 2", "march": "march",
		"=1+1": "'=1+1", "-x": "'-x", "+x": "'+x", "@x": "'@x", " =x": "' =x", "007": "'007", "1e5": "'1e5", "True": "'True", "SEPT2": "'SEPT2",
		"'x'": "''x'", "a;=1+1": `"a;=1+1"`, `="a,b"`: `"'=""a,b"""`,
	} {
		assert.Equal(t, field, csvfile.Text(text))
		rows, err := csvfile.NewReader(strings.NewReader("name,n\n"+field+",1\n"), hasName)
		require.NoError(t, err)
		row, err := rows.Read()
		require.NoError(t, err)
		assert.Equal(t, text, csvfile.ParseText(row[0]))
	}
	assert.Equal(t, "'typed'", csvfile.ParseText("'typed'"))
}

func TestNumbersBetweenSemicolons(t *testing.T) {
	for other, want := range map[string]error{"980": csvfile.ErrAmbiguous, "2,5": csvfile.ErrAmbiguous, "3.500": csvfile.ErrAmbiguous, "2.5": nil, "0.125": nil} {
		rows, err := csvfile.NewReader(strings.NewReader("name;n\r\nv1.5;1.250\r\nb;"+other+"\r\n"), hasName)
		require.NoError(t, err)
		x, err := rows.Number("1.250")
		assert.Equal(t, []any{1.25, want}, []any{x, err}, other)
		x, err = rows.Number("1,250")
		assert.Equal(t, []any{1.25, nil}, []any{x, err}, other)
	}
}

func TestLongRows(t *testing.T) {
	long := strings.Repeat(",", 2<<20)
	_, err := csvfile.NewReader(strings.NewReader(long+"name\n"), hasName)
	require.ErrorContains(t, err, "line 1: a row takes over 1 MiB")

	rows, err := csvfile.NewReader(strings.NewReader("name\n"+strings.Repeat(strings.Repeat("a", 1<<19)+"\n", 3)+long), hasName)
	for err == nil {
		_, err = rows.Read()
	}
	require.ErrorContains(t, err, "a row takes over 1 MiB")
	assert.Equal(t, 5, rows.Line)
}

// Each row, and any error, is on a later line than the one before.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"name,n\na,1\n", "\ufefftitle\r\n\r\nn;name\r\n1,5;\"a\r\nb\"\r\n", "name\tn\ra\t1\r", "name|n\n\"a|1\n", "\xff\xfen\x00a\x00m\x00e\x00\n\x00a\x00", "\x1f\x8b\x08",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := csvfile.NewReader(bytes.NewReader(data), hasName)
		for err == nil {
			before := rows.Line
			if _, err = rows.Read(); err != io.EOF { //nolint:errorlint // it is never wrapped
				require.Greater(t, rows.Line, before)
			}
		}
	})
}
