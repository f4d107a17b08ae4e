package monitor_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/monitor"
	"github.com/troika/troika/param"
	"github.com/troika/troika/schedule"
)

//go:embed testdata/contrast.js
var faintTexts string

// checkLooks requires, in both colour schemes and at two widths, that all text has a contrast of
// 4.5 and that the page needs no scrolling sideways.
func (b browser) checkLooks() {
	b.t.Helper()
	for scheme, width := range map[string]int64{"light": 1300, "dark": 360} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(b.t, err)
		b.do(chromedp.EmulateViewport(width, 800))
		assert.Empty(b.t, evaluate[[]string](b, faintTexts), scheme)
		b.until(`document.documentElement.scrollWidth <= innerWidth`)
	}
}

func openCPU(t *testing.T) *hybrid.Runtime {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	return rt
}

func TestPageShowsTheValueInUse(t *testing.T) {
	t.Parallel()
	b, p := openBrowser(t), newProgram(t, "ingest")
	p.keepRunning(t, func() {})
	pin := func(value string) {
		require.NoError(t, p.rt.Steer(hybrid.Steering{Set: param.Settings{"batch": value}}))
	}
	const batch = `[data-name="batch"] `
	holds := func(value string) { b.until(element(batch+"input") + `?.value === "` + value + `"`) }
	pin("20")
	b.do(chromedp.Navigate(p.serve(t)))
	b.shows(batch+".range", "1 to 1000")

	b.press(batch+"input", kb.End)
	pin("30")
	holds("30") // though it has the focus
	b.press(batch+"input", "44")
	pin("31")
	b.shows(batch+".in-use", "31 is in use")
	holds("44")
	b.press(batch+"input", kb.Escape)
	holds("31")

	b.press(batch+"input", "55")
	b.press("#span", kb.Escape) // abandons it
	holds("31")
	assert.Empty(t, b.text(batch+".in-use"))

	b.press(batch+"input", "13"+kb.Enter)
	b.shows(batch+".problem", "constraints")
	holds("31")
	b.checkLooks()
	b.press(batch+"input", "14"+kb.Enter)
	b.until(element(batch+".problem") + `.innerText === ""`)
	require.Eventually(t, func() bool { return p.batch.Get() == 14 }, time.Minute, time.Millisecond)
}

func TestPageShowsWhatABadPinCosts(t *testing.T) {
	t.Parallel()
	b, rt := openBrowser(t), openCPU(t)
	pause := param.Choice("pause", 2*time.Millisecond, time.Millisecond, 100*time.Millisecond)
	tuner := hybrid.NewTuner(rt, "nap", pause)
	nap := func(times int) {
		for range times {
			require.NoError(t, tuner.Run(func() error { time.Sleep(pause.Get()); return nil }))
		}
	}
	nap(60)
	url, err := monitor.Serve(t.Context(), rt, ":0")
	require.NoError(t, err)
	b.do(chromedp.Navigate(url))
	b.press(`[data-name="pause"] select`, kb.End+kb.Enter)
	b.shows(`[data-name="pause"]`, "pinned")
	nap(3)
	b.shows(".tuner .summary", "before the values were pinned")
	b.until(`parseFloat(` + element(`.gain[data-tone="warn"]`) + `?.innerText) < 0.7`)
	b.until(`parseFloat(` + element(".loop .pace") + `.innerText) >= 100`)
}

func TestPageShowsDevicesTasksAndEnergy(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	var lost atomic.Bool
	p := newProgramOn(t, "ingest", "cpu=1,sim:0=3,sim:1=0", &simdev.Device{Fail: func(op string) error {
		if lost.Load() && op == "launch" {
			return device.ErrLost
		}
		return nil
	}}, &simdev.Device{})
	queue := hybrid.NewTask(p.rt, "chores")
	require.NoError(t, queue.Submit(t.Context(), hybrid.Do(func() error { return nil })))
	require.NoError(t, queue.Submit(t.Context(), hybrid.Do(func() error { return errors.New("no") })))
	require.Error(t, queue.Wait(t.Context()))
	b.do(chromedp.EmulateViewport(1300, 800), chromedp.Navigate(p.serve(t)))

	b.shows(".loop[aria-pressed=true]", "1 step in")
	assert.Regexp(t, `^chores\s+cpu 1\s+0\s+1\s+1\s+0$`, b.text("#tasks"))
	assert.Regexp(t, `wall\s+[\d.]+ k?J`, b.text("#energy"))
	assert.Contains(t, b.text("#sitting-out"), "sim:1 sits out: its share is pinned at 0")
	assert.Regexp(t, `(?s)ingest.*Spin\s+100%`, b.text("#calls"))
	b.shows("#steps", "No step has ended in this time")
	b.shows("#watt-chart", "50 W")

	require.NoError(t, p.step())
	b.shows("#share-chart", "75%")
	b.shows("#copies", "Nothing has been copied") // its rows stay on the device
	b.shows(`[data-id^="ingest@sim:0"]`, "Tuning on sim:0")

	lost.Store(true)
	require.ErrorIs(t, p.step(), device.ErrLost)
	b.shows("#left-out", "sim:0 has failed")
	b.shows("#sitting-out", "sim:0 sits out: failed")
	b.shows("#loop-notes", "ended early")
	assert.NotContains(t, b.text("#devices"), "sim:0")
	assert.Regexp(t, "^(idle|holding)$", b.text(`[data-id^="ingest@sim:0"] .pill`))
	b.checkLooks()
}

func TestPageOfAProgramWithOnlyJobs(t *testing.T) {
	t.Parallel()
	b, rt := openBrowser(t), openCPU(t)
	url, err := monitor.Serve(t.Context(), rt, ":0")
	require.NoError(t, err)
	b.do(chromedp.Navigate(url))
	b.shows("main", "Nothing has run yet")

	jobs := schedule.New(schedule.Options{})
	jobs.ReportTo(rt)
	ticket, err := jobs.Submit(t.Context(), schedule.Job{Name: "index", Kind: "k", Tasks: 9})
	require.NoError(t, err)
	t.Cleanup(func() { ticket.Cancel(); require.NoError(t, jobs.Close(context.Background())) })
	b.shows("#jobs", "index")
	assert.Regexp(t, `^Jobs\n`, b.text("main"))
	assert.NotRegexp(t, "Nothing has run|per step|Transfers|Pause all", b.text("body"))

	const name = "node/<b>cpu</b>"
	require.NoError(t, jobs.Add(schedule.Func(name, func(context.Context, schedule.Chunk) (any, error) { return nil, nil })))
	require.NoError(t, ticket.Wait(t.Context()))
	b.shows("#workers", "idle")
	jobs.Lose(name)
	b.shows("#workers", "lost")
	assert.Regexp(t, `^`+name+`\s+lost\s+[0-9.]+[kMG]?\s+k\s+9\s*$`, b.text("#workers"))
	_, metrics := send(t, "GET", url+"metrics", "")
	assert.Contains(t, metrics, `troika_workers{state="lost"} 1`)
	assert.Regexp(t, `troika_worker_tasks_per_second{worker="`+name+`"} [1-9]`, metrics)
}

func TestPageSaysWhyALoopIsSlow(t *testing.T) {
	t.Parallel()
	b, rt := openBrowser(t), openCPU(t)
	const n = 4000
	u, err := hybrid.NewArray[float64](rt, 4*n, n) // mostly untouched, but more than any cache holds
	require.NoError(t, err)
	v, err := hybrid.NewArray[float64](rt, 4*n, n)
	require.NoError(t, err)
	heat, idle := testkernels.HeatOver(hybrid.Range2(1, n/8, 1, n-1), v, u, 0.1), hybrid.Do(func() error { return nil })
	for loop := hybrid.NewFor(rt, "heat"); rt.Report().Loop("heat").Seconds < 0.02; {
		require.NoError(t, loop.Repeat(t.Context(), 8, heat, hybrid.Swap(u, v), idle))
	}
	url, err := monitor.Serve(t.Context(), rt, ":0")
	require.NoError(t, err)
	b.do(chromedp.EmulateViewport(1300, 800), chromedp.Navigate(url))
	b.shows("#calls", "Do at page_test.go")
	assert.Regexp(t, `(?s)Heat.*\d [MG]B/s`, b.text("#calls"))
	loop := rt.Report().Loop("heat")
	require.NotEmpty(t, loop.Advice)
	assert.Equal(t, strings.Join(loop.Advice, "\n"), b.text("#advice"))
	if loop.OfMemory+loop.OfCache > 0 {
		assert.Regexp(t, `% of (memory|cache)`, b.text("#calls"))
		assert.Regexp(t, `cpu ceilings: memory \d`, b.text("#ceilings"))
		assert.NotEmpty(t, b.text("#limit"))
	}
	b.checkLooks()
}

func TestChartsKeepTheirScaleAndLabelsApart(t *testing.T) {
	t.Parallel()
	b, p := openBrowser(t), newProgram(t, "ingest")
	handler := monitor.Handler(p.rt)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/view" {
			handler.ServeHTTP(w, r)
			return
		}
		var view map[string]any
		original := httptest.NewRecorder()
		handler.ServeHTTP(original, r)
		assert.NoError(t, json.Unmarshal(original.Body.Bytes(), &view))
		view["charts"] = json.RawMessage(`{"time": [1e9, 1000000001, 1000000002, 1000000003, 1000000004],
			"step": [{"name": "per step", "values": [0.002, 0.003, 4, 0.002, 0.002]}]}`)
		assert.NoError(t, json.NewEncoder(w).Encode(view))
	}))
	defer server.Close()
	defer server.CloseClientConnections()
	b.do(chromedp.EmulateViewport(1500, 800), chromedp.Navigate(server.URL))
	b.shows("#steps", "A peak of 4 s is off the scale")

	// The labels are on a canvas, so they are caught as it is next drawn.
	b.do(chromedp.Evaluate[chromedp.Void](`window.labels = [];
		const context = document.querySelector("#step-chart canvas").getContext("2d");
		context.clearRect = () => { labels = []; };
		context.fillText = text => { labels.push(text); };`))
	b.until("labels.length")
	labels := evaluate[[]string](b, "labels")
	assert.Contains(t, labels, "2 ms")
	assert.GreaterOrEqual(t, strings.Count(strings.Join(labels, " "), ":"), 6, "three times")
	assert.Len(t, slices.Compact(slices.Clone(labels)), len(labels), labels)
}
