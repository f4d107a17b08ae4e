package main

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/monitor"
	"github.com/troika/troika/param"
)

// monitored serves a program whose tuner's name would clear a terminal.
func monitored(t *testing.T, ctx context.Context) (url string, batch *param.Parameter[int]) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	batch = param.Int("batch", 1, 100, 10)
	require.NoError(t, hybrid.NewTuner(rt, "in\x1b[2Jgest", batch).Err())
	(*engine.Runtime)(rt).SetSection("queue", func() any { return []struct{ Name, Depth, Age any }{{"a\rb", 7, 0.5}} })
	url, err = monitor.Serve(ctx, rt, "localhost:0")
	require.NoError(t, err)
	return url, batch
}

func TestSetAndTop(t *testing.T) {
	url, batch := monitored(t, t.Context())
	status, out, errs := commandLine(t, "set", url, "batch=42", "-pause", "*")
	require.Zero(t, status, errs)
	require.Equal(t, 42, batch.Get())
	require.Regexp(t, `in\\x1b\[2Jgest@user.batch +42 +live +paused`, out)

	_, out, _ = commandLine(t, "top", strings.TrimSuffix(url, "/"))
	require.Regexp(t, `(?s)paused.*batch=42 \(live pin\).*QUEUE +DEPTH +AGE\na\\rb +7 +0.5\n`, out)
	require.NotContains(t, out, "\x1b")

	_, _, _ = commandLine(t, "set", "-release", "batch", url)
	_, out, _ = commandLine(t, "top", url, "-json")
	var report hybrid.Report
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	require.False(t, report.Tuners[0].Params[0].Pinned)

	for want, args := range map[string][]string{
		"not among its values":   {"set", url, "batch=101"},
		`only in\x1b[2Jgest.bat`: {"set", url, "batch=5", "size=1"},
		"write name=value":       {"set", url, "batch"},
		"set to both":            {"set", url, "batch=1", "batch=2"},
		"token":                  {"top", url[:len(url)-3]},
		"not a monitor's URL":    {"top", "localhost"},
		"usage":                  {"top"},
	} {
		status, _, errs := commandLine(t, args...)
		require.Equal(t, 1, status, want)
		require.Contains(t, errs, want)
	}
	require.False(t, batch.Info().Pinned)
}

func TestTopKeepsTheLastReportWhileReconnecting(t *testing.T) {
	serving, stopServing := context.WithCancel(t.Context())
	defer stopServing()
	url, _ := monitored(t, serving)
	program, err := remoteAt(url)
	require.NoError(t, err)

	ctx, quit := context.WithTimeout(t.Context(), time.Minute)
	defer quit()
	var last string
	screen := screenFunc(func(frame string) {
		if strings.Contains(frame, "MEMORY") { // in the first table, with or without the ceilings
			stopServing()
		}
		if strings.Contains(frame, "reconnecting") {
			last = frame
			quit()
		}
	})
	require.NoError(t, follow(ctx, program, time.Millisecond, screen, func() int { return 5 }))
	require.Contains(t, last, "MEMORY")
	require.Equal(t, 4, strings.Count(last, "\n"), "it fits the screen")
}

type screenFunc func(string)

func (f screenFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}
