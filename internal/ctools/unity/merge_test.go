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

	"github.com/troika/troika/internal/ctools/proc"
	"github.com/troika/troika/internal/ctools/unity"
	"github.com/troika/troika/internal/testsupport/testenv"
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
//	only GOARCH or GOOS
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
	if only := want["only"]; only != nil && only[0] != runtime.GOARCH && only[0] != runtime.GOOS {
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
	run(t, dir, append(link, "-lm")...)
	require.Equal(t, want["prints"][0], strings.TrimSpace(run(t, dir, filepath.Join(dir, "program"))))
}

// merge merges files that are given as the text of an archive.
func merge(t *testing.T, archive string) *unity.Result {
	result, err := unity.Merge(t.Context(), unpack(t, "gcc", txtar.Parse([]byte(archive))))
	require.NoError(t, err)
	return result
}

func TestDeepNestingStaysSeparate(t *testing.T) {
	result := merge(t, "-- a.c --\nint x = "+strings.Repeat("(", 1001)+"1"+strings.Repeat(")", 1001)+";")
	require.Len(t, result.Separate, 1)
	require.Contains(t, result.Separate[0].Reason, "more than 1000 deep")
}

func TestBytesAndNestedFunctionsKeepTheirText(t *testing.T) {
	result := merge(t, "-- a.c --\nstatic char f[] = \"caf\xe9\";\n"+
		"-- b.c --\n\ufeffstatic void f(void) {\r\nconst char *in(void) { return __func__; } (void)__func__; }\r\n")
	require.Contains(t, string(result.Text), "\"caf\xe9\"")
	require.Contains(t, string(result.Text), `{ return __func__; } (void)"f"; }`)
}

func TestVisibilityPragmaReachesARepeatedDeclaration(t *testing.T) {
	result := merge(t, "-- a.c --\nint f(void);\n-- b.c --\n#pragma GCC visibility push(default)\nint f(void);\n#pragma GCC visibility pop")
	require.Contains(t, string(result.Text), "push(default)\n int f(void);")
}

func TestOutputThatIsNotTheFileIsAnError(t *testing.T) {
	_, err := unity.Merge(t.Context(), unpack(t, "gcc", txtar.Parse([]byte("-- a.c --\n//flags -dumpversion"))))
	require.ErrorContains(t, err, "did not write a.c")
}
