package main

import (
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/ctools/cflags"
	"github.com/troika/troika/internal/ctools/unity"
)

func TestFlagsCommand(t *testing.T) {
	cProject(t)
	args := []string{"flags", "-budget", "1", "-run", `{} < "in put"`, "-o", "the best", "a.c", awkward, "--", "-DN=1", "-lm"}
	status, stdout, stderr := commandLine(t, args...)
	require.Zero(t, status, stderr)
	assert.Contains(t, stdout, `CFLAGS="-O`)
	assert.Contains(t, stderr, "1/1")
	best := exec.Command("./the best")
	best.Stdin = strings.NewReader("y")
	out, err := best.Output()
	require.NoError(t, err)
	assert.Equal(t, "3 y", string(out))
	assert.NoFileExists(t, "x")

	status, _, stderr = commandLine(t, args...)
	require.Zero(t, status, stderr)
	assert.Contains(t, stderr, "Resuming after 1 ")

	for message, args := range map[string][]string{
		"give at least 1":   {"-budget", "0"},
		"has no {}":         {"-run", "./a.out"},
		"no shell":          {"-run", "{} > out"},
		"like a source":     {"-o", "b.c"},
		"which -run uses":   {"-run", "{} 'in put'", "-o", "in put"},
		"not a compiled":    {"-o", "in put"},
		"does not exist":    {"-o", "missing/best"},
		"before each run":   {"-check", "in put"},
		"there is no clock": {"-clock", "sun"},
	} {
		status, _, stderr := commandLine(t, append([]string{"flags", "a.c"}, args...)...)
		assert.Equal(t, 1, status)
		assert.Contains(t, stderr, message)
	}
}

func TestParseRun(t *testing.T) {
	for _, command := range []string{`{} '|' "a < b" \< $HOME <in\ put`, `{}<"in put" \| a\ \<\ b '<' $HOME`} {
		argv, stdin, err := parseRun(command)
		require.NoError(t, err)
		assert.Equal(t, []string{"{}", "|", "a < b", "<", "$HOME"}, argv)
		assert.Equal(t, "in put", stdin)
	}
	for _, command := range []string{`{} >"a b"`, "{} a|sort", "{} 2>&1", "{} 3<in", "{} <a <b", "{} <", "{} 'a"} {
		_, _, err := parseRun(command)
		assert.ErrorContains(t, err, "-run", command)
	}
}

// Quoted words stay text, whatever is in them.
func FuzzParseRun(f *testing.F) {
	f.Add(`a < 'b' | "c\"`, "in put")
	f.Add("2>&1;", `<\`)
	f.Fuzz(func(t *testing.T, word, file string) {
		_, _, _ = parseRun(word) // only must not panic
		if file == "" || !utf8.ValidString(word+" "+file) {
			return
		}
		argv, stdin, err := parseRun(shellquote.Join("{}", word) + " <" + shellquote.Join(file, word))
		require.NoError(t, err)
		assert.Equal(t, []string{"{}", word, word}, argv)
		assert.Equal(t, file, stdin)
	})
}

func TestRecipePreprocessesOnce(t *testing.T) {
	flags := unity.SortFlags(strings.Fields("-include config.h -fwrapv -lm"))
	sources := []unity.Source{{Path: "a.c", Compiler: []string{"cc"}, Flags: flags}, {Path: "b.c"}, {Path: "apart.c"}}
	var recipe strings.Builder
	reportRecipe(&recipe, &cflags.Result{Unity: true, Separate: sources[2:]}, cflags.Options{Sources: sources}, "", "best")
	assert.Contains(t, recipe.String(), "cc $CFLAGS -include config.h -fwrapv -c -o ./best.1.o apart.c\n"+
		"  cc $CFLAGS -fwrapv -Wno-error -o ./best ./best.unity.c ./best.1.o -lm\n")
}

func TestRecipeRebuildsTheProgram(t *testing.T) {
	cProject(t)
	o := cflags.Options{Run: []string{"{}"}, Stdin: "in put"}
	for _, path := range []string{"a.c", awkward} {
		o.Sources = append(o.Sources, unity.Source{Path: path, Compiler: []string{"gcc"}, Flags: unity.SortFlags([]string{"-DN=1", "-lm"})})
	}
	var recipe strings.Builder
	reportRecipe(&recipe, &cflags.Result{Profiled: true}, o, "", "the best")
	_, steps, _ := strings.Cut(recipe.String(), "\n")
	out, err := exec.Command("sh", "-ec", "CFLAGS='-O2 -Werror=missing-profile'\n"+steps).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "3 z", string(out))
	assert.NoFileExists(t, "x")
}
