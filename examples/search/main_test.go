package main

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/testenv"
)

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestAgreesWithGrep(t *testing.T) {
	if version, _ := exec.Command("grep", "--version").Output(); !bytes.HasPrefix(version, []byte("grep (GNU grep)")) {
		testenv.Missing(t, "GNU grep is not installed")
	}
	t.Setenv("TROIKA_CACHE", t.TempDir())
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(n int, alphabet string) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = alphabet[rng.IntN(len(alphabet))]
		}
		return string(text)
	}
	seams := bytes.Repeat([]byte("."), readSize+3*blockSize)
	for i := 1; i*blockSize < len(seams); i++ {
		copy(seams[i*blockSize-i%8:], "needle\n")
	}
	long := random(blockSize+100, "xyz")
	dir := t.TempDir()
	write(t, dir, "seams", string(seams))
	write(t, dir, "empty", "")
	write(t, dir, "sub/no newline", "a needle")
	write(t, dir, "sub/exact block", strings.Repeat("-", blockSize-6)+"needle")
	write(t, dir, "crlf", "needle\r\n\r\nneedleneedle\r\n")
	write(t, dir, "binary", random(100_000, "ab\x00\xff\x80\n"))
	write(t, dir, "one line", random(readSize+5000, "abcdefgh")+"needle"+long)
	write(t, dir, "run", strings.Repeat("a", 2*blockSize+1))
	many := []string{"needle", "needlen", "\xff\x00\x80ab"}
	for range 300 {
		many = append(many, random(5+rng.IntN(6), "abcdefgh"))
	}

	lines := func(text []byte) []string { return slices.Sorted(strings.Lines(string(text))) }
	for name, patterns := range map[string][]string{
		"one": {"needle"}, "overlapping": {"aaa"}, "nested": {"ab", "abab", "bab", "\xff", "le"},
		"many": many, "longer than a block": {long, "needle"}, "absent": {"haystack"},
	} {
		list := write(t, t.TempDir(), "patterns", strings.Join(patterns, "\n")+"\n")
		for ours, theirs := range map[string]string{"-o=false": "-rFa", "-o": "-rFabo"} {
			t.Run(name+ours, func(t *testing.T) {
				grep := exec.Command("grep", theirs, "-f", list, dir)
				grep.Env = append(os.Environ(), "LC_ALL=C")
				want, _ := grep.Output()
				var got bytes.Buffer
				found, err := run(t.Context(), []string{ours, "-workers=3", "-f", list, dir}, &got, io.Discard)
				require.NoError(t, err)
				assert.Equal(t, name != "absent", found)
				assert.True(t, slices.Equal(lines(want), lines(got.Bytes())), "%d bytes against grep's %d", got.Len(), len(want))
			})
		}
	}
}

func TestJobsPrintInOrderWithProgress(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	dir := t.TempDir()
	path := write(t, dir, "a", "one\ntwo\n")
	var out, progress strings.Builder
	_, err := run(t.Context(), []string{"-e", "two", "-deadline=-1s", "-e", "one", dir}, &out, &progress)
	require.NoError(t, err)
	assert.Equal(t, path+":two\n"+path+":one\n", out.String())
	assert.Regexp(t, `"two" .* 100% done\n"one" .* 100% done, late\n$`, progress.String())
}

func TestBadArguments(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	t.Setenv("TROIKA_JOIN", "")
	dir := t.TempDir()
	for want, args := range map[string][]string{
		"usage":       {dir},
		"no pattern":  {"-e", "", dir},
		"-workers":    {"-workers=0", "-e", "x", dir},
		"-join takes": {"-join", "x", "-e", "x", dir},
		"-key needs":  {"-key", "x", "-e", "x", dir},
		"bad address": {"-listen", "4222", "-e", "x", dir},
		"its secret":  {"-join", "troika://localhost:1", dir},
		"absent":      {"-e", "x", filepath.Join(dir, "absent")},
	} {
		_, err := run(t.Context(), args, io.Discard, io.Discard)
		assert.ErrorContains(t, err, want)
	}
}
