package monitor_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/monitor"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "chromium is not on PATH")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// until waits for a JavaScript condition.
func (b browser) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !evaluate[bool](b, "Boolean("+condition+")"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nThe page says:\n%s", condition, b.text("body"))
		}
	}
}

func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return value
}

func element(selector string) string {
	return "document.querySelector(" + strconv.Quote(selector) + ")"
}

// text returns what can be seen of an element.
func (b browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, element(selector)+"?.checkVisibility() ? "+element(selector)+".innerText : ''")
}

func (b browser) shows(selector, text string) {
	b.t.Helper()
	b.until(element(selector) + "?.checkVisibility() && " + element(selector) + ".innerText.includes(" + strconv.Quote(text) + ")")
}

// press sends keys to an element, with any text in it selected.
func (b browser) press(selector, keys string) {
	b.t.Helper()
	target := element(selector)
	b.until(target)
	b.do(chromedp.Evaluate[chromedp.Void](target+".focus(); "+target+".select?.()"), chromedp.KeyEvent(keys))
}

func TestPageSteersARunningProgram(t *testing.T) {
	b := openBrowser(t)
	const name = `<img id=injected src=x> & "co"`
	p := newProgram(t, name)
	var used atomic.Int64
	p.keepRunning(t, func() { used.Store(int64(p.batch.Get())) })
	eventually := func(condition func() bool) {
		t.Helper()
		require.Eventually(t, condition, time.Minute, 5*time.Millisecond)
	}
	url := p.serve(t)
	b.do(chromedp.EmulateViewport(360, 700), chromedp.Navigate(url))

	b.shows(".loop", name)
	b.shows("#jobs", name)
	b.shows("#jobs", "late")
	b.shows("#energy", "wall")
	b.shows("#share-chart", "75%")
	b.until(`!document.querySelector("#injected, option b")`)
	b.until(`document.documentElement.scrollWidth <= 360`)
	b.until(`performance.getEntriesByType("resource").every(r => r.name.startsWith(` + strconv.Quote(url) + `))`)

	// All by keyboard.
	const batch, card = `[data-name="batch"] `, `[data-id$="@user"] `
	b.press(batch+"input", "777"+kb.Enter)
	eventually(func() bool { return used.Load() == 777 })
	b.shows(batch, "pinned")
	b.press(batch+"input", "5000"+kb.Enter)
	b.shows(batch+".problem", "1 to 1000")
	require.EqualValues(t, 777, used.Load())
	require.Equal(t, "777", evaluate[string](b, element(batch+"input")+".value"), "a refused entry does not stay")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter)) // past Pin to Release
	eventually(func() bool { return !p.batch.Info().Pinned })
	b.press(`[data-name="mode"] select`, kb.End+kb.Enter)
	eventually(func() bool { return p.mode.Info().Pinned && p.mode.Get() == "<b>hash</b>" })
	b.press(card+".pause", kb.Enter)
	b.shows(card+".pill", "paused")
	b.press(card+".restart", kb.Enter)
	eventually(func() bool { return p.rt.Report().Tuners[0].Phase != "paused" })

	// Mounted in a server that drops its connections for a while.
	var down atomic.Bool
	handler := monitor.Handler(p.rt)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() || !strings.HasPrefix(r.URL.Path, "/debug/") {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	b.do(chromedp.Navigate(server.URL + "/debug/"))
	b.shows("#status", "live")
	down.Store(true)
	b.shows("#status", "reconnecting")
	b.shows("#status", "stopped")
	down.Store(false)
	b.shows("#status", "live")
	b.until(`!document.querySelector("button:disabled")`)
}
