//go:build linux

package cflags

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/ctools/unity"
)

func program(t *testing.T, compiler string, files ...string) Options {
	o, dir := Options{Run: []string{"{}"}, Budget: 2}, t.TempDir()
	for i, text := range files {
		path := filepath.Join(dir, fmt.Sprintf("%d.c", i))
		require.NoError(t, os.WriteFile(path, []byte("#include <stdio.h>\n"+text), 0o600))
		o.Sources = append(o.Sources, unity.Source{Path: path, Compiler: needCompiler(t, compiler)})
	}
	require.NoError(t, o.prepare())
	return o
}

func TestCandidatesFail(t *testing.T) {
	l, err := openLab(t.Context(), program(t, "gcc", `int main(void) { int status = 0; puts("same"); ACT; return status; }
		`+"\n"), t.TempDir())
	require.ErrorContains(t, err, "0.c:2:")
	require.Nil(t, l)

	l, err = openLab(t.Context(), program(t, "gcc", "#ifndef ACT\n#define ACT\n#endif\n"+
		`int main(void) { int status = 0; puts("same"); ACT; return status; }`), t.TempDir())
	require.NoError(t, err)
	for act, want := range map[string]Fault{
		"(": DidNotBuild, "__builtin_trap()": Crashed, "putchar(0)": Differed, "status=3": Differed, "for(;;)": CutShort,
	} {
		c := config{"act": "-DACT=" + act}
		if _, err = l.build(t.Context(), c); err == nil {
			_, _, err = l.duel(t.Context(), c, config{}, challenge)
		}
		var rejected *failure
		require.ErrorAs(t, err, &rejected, act)
		assert.Equal(t, want, rejected.fault, act)
	}
}

func TestMergedAndProfiledBuilds(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang"} {
		t.Run(compiler, func(t *testing.T) {
			if compiler == "clang" && testing.Short() {
				t.Skip("one compiler is enough for -short")
			}
			l, err := openLab(t.Context(), program(t, compiler,
				`static int n = 9; int f(int); int main(void) { for (; n; n--) printf("%d", f(n)); }`,
				`static int n; int f(int x) { return x % 3 ? n++ : puts(""); }`), t.TempDir())
			require.NoError(t, err)
			c := config{merged: "on", profiled: "on"}
			first, err := l.binary(t.Context(), c)
			require.NoError(t, err)
			require.NoError(t, l.runner.vet(t.Context(), first))
			assert.NotEqual(t, l.baseline.digest, first.digest)

			l.builder.train = func(context.Context, *binary) error { return assert.AnError }
			second, err := l.binary(t.Context(), c.with(move{"idle", "-g"}))
			require.NoError(t, err, "the profile is used again")
			assert.Equal(t, first.digest, second.digest)
		})
	}
}

func TestUnrepeatableOutput(t *testing.T) {
	o := program(t, "gcc", "#include <unistd.h>\n"+`int main(void) { printf("42\npid %d\n", getpid()); }`)
	_, err := openLab(t.Context(), o, t.TempDir())
	require.ErrorIs(t, err, ErrUnrepeatable)
	assert.ErrorContains(t, err, "line 2")
	assert.ErrorContains(t, err, "-ignore")

	o.Ignore = regexp.MustCompile(`pid \d+`)
	_, err = openLab(t.Context(), o, t.TempDir())
	require.NoError(t, err)
}

func TestOtherOutputIsCompared(t *testing.T) {
	file := filepath.Join(t.TempDir(), "out")
	for stream, check := range map[string][]string{"stderr": nil, `fopen(argv[1], "w")`: {file}} {
		o := program(t, "gcc", "#ifndef N\n#define N 1\n#endif\n"+`int main(int argc, char **argv) { fprintf(`+stream+`, "%d", N); }`)
		o.Run, o.Check = []string{"{}", file}, check
		l, err := openLab(t.Context(), o, t.TempDir())
		require.NoError(t, err)
		b, err := l.binary(t.Context(), config{"n": "-DN=2"})
		require.NoError(t, err)
		assert.ErrorContains(t, l.runner.vet(t.Context(), b), string(Differed))
	}
}

func TestCancellingLeavesNoProcess(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	o := program(t, "gcc", "#include <unistd.h>\n"+`int main(int argc, char **argv) {
		if (fork() == 0) { FILE *f = fopen(argv[1], "w"); fprintf(f, "%d\n", getpid()); fclose(f); }
		sleep(60); }`)
	o.Run = []string{"{}", pidFile}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := Tune(ctx, o)
		done <- err
	}()
	var pid int
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(pidFile)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	}, time.Minute, 10*time.Millisecond)
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	require.Eventually(t, func() bool {
		state, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(state), ") Z") // gone, or waiting to be reaped
	}, 10*time.Second, 10*time.Millisecond)
}
