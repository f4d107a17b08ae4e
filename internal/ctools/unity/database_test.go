package unity

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadDatabase(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.rsp":    "\ufeff-I\"in c\"\r\n@b.rsp\r\n",
		"b.rsp":    "-c -o a.o",
		"self.rsp": "@self.rsp",
		"long.rsp": strings.Repeat(" ", maxResponseBytes+1),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	read := func(text string) ([]Source, error) {
		text = strings.ReplaceAll(text, "DIR", filepath.ToSlash(dir))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "compile_commands.json"), []byte(text), 0o600))
		return ReadDatabase(dir, []string{"-DMORE", "-lm"})
	}
	sources, err := read("\ufeff[\r\n" + `
		{"directory": ".", "file": "a b.c", "command": "ccache gcc -DS=\\\"$x\\\" @a.rsp 'a b.c'"},
		{"directory": ".", "file": "DIR/./a b.c", "command": "gcc -fPIC -c 'a b.c'"},
		{"directory": ".", "file": "pch.h.c", "command": "gcc -x c-header -c pch.h.c"},
		{"directory": "DIR/sub", "file": "DIR/b.c", "arguments": ["clang", "-Iinc", "-c", "../b.c"]}]`)
	require.NoError(t, err)
	require.Len(t, sources, 2)
	assert.Equal(t, []string{"gcc", `-DS="$x"`, "-Iin c", "-DMORE", "a b.c"}, sources[0].Command())
	assert.Equal(t, []string{"clang", "-Iinc", "-DMORE", "../b.c"}, sources[1].Command(), "__FILE__ is the command's spelling")
	assert.Equal(t, filepath.Join(dir, "b.c"), sources[1].Location())
	assert.Equal(t, []string{"-lm"}, sources[1].Flags.Link)

	const one = `[{"file": "a.c", "command": "cc a.c"}]`
	for text, message := range map[string]string{
		"":                                      "not a compilation database",
		"{}":                                    "not a compilation database",
		one + one:                               "one JSON list",
		"[]":                                    "lists no files",
		`[{"file": "a.c"}]`:                     "entry 1: it needs",
		`[{"file": "a.c", "command": "cc 'a"}]`: "entry 1: the command",
		`[{"file": "a.c", "command": "cc @self.rsp"}]`:      "over 100 response files",
		`[{"file": "a.c", "command": "cc @long.rsp"}]`:      "limit of 1 MiB",
		"[{\"file\": \"a.c\", \"command\": \"cc -D\xe9\"}]": "not UTF-8",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, message)
	}
}

func FuzzReadDatabase(f *testing.F) {
	f.Add(`[{"directory": "build", "file": "../a.c", "command": "ccache cc '-I../in c' -DS=\\\"x\\\" -MD -MQ a.o -o a.o -c ../a.c"}]`)
	f.Add(`[{"directory": ".", "file": "-a.c", "arguments": ["cc", "-x", "c", "-c", "./-a.c"], "output": "a.o"}, {"file": "b.h", "command": "cc"}]`)
	path := filepath.Join(f.TempDir(), "compile_commands.json")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "@") || strings.Contains(text, `\u0040`) {
			t.Skip("a response file could be any file on this machine")
		}
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		sources, err := ReadDatabase(path, nil)
		require.Equal(t, err != nil, len(sources) == 0)
		for _, s := range sources {
			argv := s.Command()
			assert.False(t, hasPrefix(argv[len(argv)-1], "-", "@"), "the file is taken for an option")
			assert.Empty(t, s.Flags.Link)
		}
	})
}
