package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/testenv"
)

const awkward = `it's a "$(touch x)"; b.c`

// cProject changes to a directory that holds a program of two files.
func cProject(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil {
		testenv.Missing(t, "gcc is not installed")
	}
	t.Chdir(t.TempDir())
	t.Setenv("CC", "gcc")
	t.Setenv("TROIKA_CACHE", t.TempDir())
	for name, text := range map[string]string{
		"a.c":    "\ufeff#include <stdio.h>\r\nstatic int n = N;\r\nint f(void);\r\nint main(void) { printf(\"%d %c\", n + f(), getchar()); }\r\n",
		awkward:  "static int n = 2;\nint f(void) { return n; }\n",
		"in put": "z",
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestUnityCommand(t *testing.T) {
	cProject(t)
	for range 2 { // it may replace its own output
		status, stdout, stderr := commandLine(t, "unity", "a.c", awkward, "-o", "all.c", "-v", "--", "-DN=1", "-lm")
		require.Zero(t, status, stderr)
		assert.Contains(t, stdout, "Merged 2 of 2 files")
		assert.Contains(t, stdout, "n is now n__2")
	}
	require.NoError(t, exec.Command("gcc", "-Wall", "-Werror", "all.c").Run())
	out, err := exec.Command("./a.out").Output()
	require.NoError(t, err)
	assert.Equal(t, "3 \xff", string(out))
	assert.NoFileExists(t, "x")

	for message, args := range map[string][]string{
		"at least one":       {},
		"one of the sources": {"-o", "a.c", "a.c"},
		"did not write":      {"-o", awkward, "a.c"},
		"does not exist":     {"-o", "missing/all.c", "a.c"},
		"named twice":        {"a.c", "./a.c"},
		"go after --":        {"-Iinclude", "a.c"},
		"not a source file":  {"a.out"},
		"with -cc":           {"-cc", "no-such-compiler", "a.c"},
		"a.c:2:":             {"a.c"},
	} {
		status, _, stderr := commandLine(t, append([]string{"unity"}, args...)...)
		assert.Equal(t, 1, status)
		assert.Contains(t, stderr, message)
	}
}
