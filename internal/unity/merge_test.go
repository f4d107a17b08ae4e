package unity_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/troika/troika/internal/proc"
	"github.com/troika/troika/internal/testenv"
	"github.com/troika/troika/internal/unity"
)

// unpack writes an archive's files and returns its C files. A first line of "//flags" gives a file's flags.
func unpack(t *testing.T, compiler string, archive *txtar.Archive) []unity.Source {
	if _, err := exec.LookPath(compiler); err != nil {
		testenv.Missing(t, compiler+" is not installed")
	}
	dir := t.TempDir()
	var sources []unity.Source
	for _, f := range archive.Files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, f.Name), f.Data, 0o600))
		if filepath.Ext(f.Name) == ".c" {
			line, _, _ := strings.Cut(string(f.Data), "\n")
			flags, ok := strings.CutPrefix(line, "//flags")
			if !ok {
				flags = ""
			}
			sources = append(sources, unity.Source{Path: f.Name, Dir: dir, Compiler: []string{compiler}, Flags: unity.SortFlags(strings.Fields(flags))})
		}
	}
	return sources
}

func run(t *testing.T, dir string, argv ...string) string {
	out, err := proc.Tool{Dir: dir}.Output(t.Context(), argv...)
	require.NoError(t, err)
	return string(out)
}

// Each archive's comment has lines that say what to expect:
//
//	prints TEXT            the program's output
//	has TEXT, lacks TEXT   about the merged file
//	separate FILE REASON   all other files must merge
//	fails TEXT             part of the error
//	only GOARCH
func TestMerge(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, compiler := range []string{"gcc", "clang"} {
		for _, path := range paths {
			t.Run(compiler+"/"+filepath.Base(path), func(t *testing.T) {
				if compiler == "clang" && testing.Short() {
					t.Skip("one compiler is enough for -short")
				}
				archive, err := txtar.ParseFile(path)
				require.NoError(t, err)
				checkMerge(t, compiler, archive)
			})
		}
	}
}

func checkMerge(t *testing.T, compiler string, archive *txtar.Archive) {
	want := map[string][]string{}
	for line := range strings.Lines(string(archive.Comment)) {
		verb, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		want[verb] = append(want[verb], text)
	}
	if only := want["only"]; only != nil && only[0] != runtime.GOARCH {
		t.Skip("the program is for " + only[0])
	}
	sources := unpack(t, compiler, archive)
	result, err := unity.Merge(t.Context(), sources)
	if want["fails"] != nil {
		for _, text := range want["fails"] {
			require.ErrorContains(t, err, text)
		}
		return
	}
	require.NoError(t, err)
	for _, text := range want["has"] {
		require.Contains(t, string(result.Text), text)
	}
	for _, text := range want["lacks"] {
		require.NotContains(t, string(result.Text), text)
	}

	dir := t.TempDir() // with no headers in it
	require.NoError(t, os.WriteFile(filepath.Join(dir, "all.c"), result.Text, 0o600))
	link := slices.Concat([]string{compiler, "-w", "-o", "program", "all.c"}, result.Flags)
	require.Len(t, result.Separate, len(want["separate"]), "%v", result.Separate)
	for i, s := range result.Separate {
		file, reason, _ := strings.Cut(want["separate"][i], " ")
		require.Equal(t, file, s.Path)
		require.Contains(t, s.Reason, reason)
		link = append(link, filepath.Join(dir, file+".o"))
		run(t, s.Dir, s.Command("-c", "-o", link[len(link)-1])...)
	}
	run(t, dir, link...)
	require.Equal(t, want["prints"][0], strings.TrimSpace(run(t, dir, filepath.Join(dir, "program"))))
}

func TestDeepNestingStaysSeparate(t *testing.T) {
	text := "int x = " + strings.Repeat("(", 1001) + "1" + strings.Repeat(")", 1001) + ";\n"
	result, err := unity.Merge(t.Context(), unpack(t, "gcc", &txtar.Archive{Files: []txtar.File{{Name: "a.c", Data: []byte(text)}}}))
	require.NoError(t, err)
	require.Len(t, result.Separate, 1)
	require.Contains(t, result.Separate[0].Reason, "more than 1000 deep")
}

func TestSortFlags(t *testing.T) {
	f := unity.SortFlags(strings.Fields("-c -o a.o -MD -MF a.d -I inc -DX=1 -include c.h -O2 -fwrapv --param x=1 -lm -L lib x.a -Wl,-z,now -Wall"))
	require.Equal(t, strings.Fields("-I inc -DX=1 -include c.h -O2 -fwrapv --param x=1 -Wall"), f.Compile)
	require.Equal(t, strings.Fields("-O2 -fwrapv --param x=1 -Wall"), f.Code)
	require.Equal(t, strings.Fields("-lm -L lib x.a -Wl,-z,now"), f.Link)
}

func TestReadDatabase(t *testing.T) {
	dir := t.TempDir()
	read := func(text string) ([]unity.Source, error) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "compile_commands.json"), []byte(text), 0o600))
		return unity.ReadDatabase(dir, []string{"-DMORE", "-lm"})
	}
	sources, err := read("\ufeff[\r\n" + `
		{"directory": ".", "file": "a b.c", "command": "ccache gcc -DS=\\\"$x\\\" -c 'a b.c' -o a.o"},
		{"directory": ".", "file": "a b.c", "command": "gcc -fPIC -c 'a b.c'"},
		{"directory": "sub", "file": "b.c", "arguments": ["clang", "-Iinc", "-c", "./b.c"]}]`)
	require.NoError(t, err)
	require.Len(t, sources, 2)
	require.Equal(t, []string{"gcc", `-DS="$x"`, "-DMORE", "a b.c"}, sources[0].Command())
	require.Equal(t, filepath.Join(dir, "sub", "b.c"), sources[1].Location())
	require.Equal(t, []string{"-lm"}, sources[1].Flags.Link)

	for text, message := range map[string]string{
		"": "not a compilation database", "{}": "not a compilation database", "[]": "lists no files",
		`[{"file": "a.c"}]`: "entry 1 needs", `[{"file": "a.c", "command": "cc 'a"}]`: "command of entry 1",
	} {
		_, err := read(text)
		require.ErrorContains(t, err, message)
	}
}
