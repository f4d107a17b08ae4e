package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/schedule"
	"github.com/troika/troika/schedule/remote"
)

// transcript is a standard error that may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = append(w.text, p...)
	return len(p), nil
}

// await returns the first match of a pattern, once there is one.
func (w *transcript) await(t *testing.T, pattern string) (found string) {
	t.Helper()
	require.Eventually(t, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		found = string(regexp.MustCompile(pattern).Find(w.text))
		return found != ""
	}, 30*time.Second, 10*time.Millisecond, pattern)
	return found
}

func TestARequestKeepsItsPatterns(t *testing.T) {
	r := newRequest([]string{"b", "a", "b"}, false, &folder{})
	assert.Equal(t, []string{"b", "a", "b"}, r.Patterns)
}

func TestAMalformedResultEndsOnlyItsJob(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "a", "sound\n")
	malformed := map[string]findings{
		"file": {File: 1}, "text": {matches: []match{{length: 1, held: true}}}, "offset": {matches: []match{{offset: -1}}},
	}
	sound := &scanner{root: dir}
	faulty := schedule.Func("faulty", func(ctx context.Context, c schedule.Chunk) (any, error) {
		if part, ok := malformed[c.Input.(*request).Patterns[0]]; ok {
			return []findings{part}, nil
		}
		return sound.Run(ctx, c)
	})

	var out strings.Builder
	var stderr transcript
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	running.Go(func() {
		defer stop()
		_, err := run(ctx, []string{"-workers=0", "-listen=localhost:0", "-e=file", "-e=text", "-e=offset", "-e=sound", dir}, &out, &stderr)
		assert.Equal(t, len(malformed), strings.Count(fmt.Sprint(err), "is malformed"), err)
	})
	url := stderr.await(t, `^join \S+\n`)
	assert.NoError(t, remote.Join(ctx, url, remote.Machine{Workers: []schedule.Worker{faulty}, Logger: slog.New(slog.DiscardHandler)}))
	running.Wait()
	assert.Equal(t, path+":sound\n", out.String())
}

func TestOtherMachinesDoTheWork(t *testing.T) {
	here, there, different := t.TempDir(), t.TempDir(), t.TempDir()
	for _, dir := range []string{here, there} {
		for i := range 20 {
			write(t, dir, fmt.Sprint("sub/", i), strings.Repeat("hay\nhay \xff needle\nstraw\n", 300*i))
		}
	}
	write(t, there, "one more", "needle")
	write(t, different, "sub/1", "needle")

	for _, form := range []string{"-o=false", "-o"} {
		jobs := []string{form, "-e", "needle", "-e", "\xff n\nraw", here}
		var want, got strings.Builder
		_, err := run(t.Context(), jobs, &want, io.Discard)
		require.NoError(t, err)

		var running sync.WaitGroup
		start := func(ctx context.Context, stdout io.Writer, args ...string) *transcript {
			stderr := &transcript{}
			running.Go(func() {
				_, err := run(ctx, args, stdout, stderr)
				assert.NoError(t, err)
			})
			return stderr
		}
		coordinator := start(t.Context(), &got, append([]string{"-workers=0", "-listen=localhost:0"}, jobs...)...)
		url := strings.Fields(coordinator.await(t, `^join \S+\n`))[1]
		ctx, stop := context.WithCancel(t.Context())
		start(ctx, io.Discard, "-join", url, different).await(t, "is not a copy of the folder")
		start(ctx, io.Discard, "-join", url, there+"/").await(t, "waiting for it to return")
		stop()
		running.Wait()
		assert.True(t, want.String() == got.String(), "%d bytes against %d", got.Len(), want.Len())
	}
}
