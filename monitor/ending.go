package monitor

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troika/troika/hybrid"
)

// A program often exits as soon as it has closed its runtime, too soon for a page's next poll. So
// each page also keeps a request for api/end open, and Close waits until those have been answered.

const (
	// endWait is how long such a request stays open. A server's Shutdown has to wait that long.
	endWait = 2 * time.Second
	// farewell is the most that the end waits for pages, and a cancelled monitor for the runtime to close.
	farewell = 300 * time.Millisecond
	// maxFinalLoops is how many loops, of those that took most time, keep their charts after the end.
	maxFinalLoops = 16
)

// ending is the end of a run, and the pages that wait for it.
type ending struct {
	once  sync.Once
	ended chan struct{} // closed once how is set
	how   string        // "finished" or "stopped"

	waiting, told atomic.Int64
	lastLeft      atomic.Pointer[time.Time]
}

// state returns how the run has ended, or "" if it has not.
func (e *ending) state() string {
	select {
	case <-e.ended:
		return e.how
	default:
		return ""
	}
}

// watched reports whether a page is waiting, or is about to ask again.
func (e *ending) watched() bool {
	left := e.lastLeft.Load()
	return e.waiting.Load() > 0 || left != nil && time.Since(*left) < farewell
}

// end takes the last sample, and gives the open pages time to fetch it. ctx is the monitor's.
func (s *site) end(ctx context.Context) {
	e := &s.ending
	e.once.Do(func() {
		e.how = howEnded(context.Cause(ctx), s.history.sample())
		watched := e.watched()
		close(e.ended)
		for deadline := time.Now().Add(farewell); watched && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if e.told.Load() > 0 && e.waiting.Load() == 0 {
				break
			}
		}
	})
}

// cancel is end for a monitor whose context is over. The runtime may be about to close, with later figures.
func (s *site) cancel(ctx context.Context) {
	if s.ending.watched() {
		select {
		case <-s.ending.ended:
		case <-time.After(farewell):
		}
	}
	s.end(ctx)
	s.forget()
}

// howEnded takes a plain cancellation for a program's tidying up. A signal or a deadline has a cause of its own.
func howEnded(cause error, last hybrid.Report) string {
	interrupted := cause != nil && cause != context.Canceled //nolint:errorlint // a signal's error matches it too
	ran := slices.DeleteFunc(slices.Clone(last.Loops), func(l hybrid.LoopReport) bool { return l.Seconds == 0 })
	if len(ran) > 0 {
		latest := slices.MinFunc(ran, func(a, b hybrid.LoopReport) int { return cmp.Compare(a.IdleSeconds, b.IdleSeconds) })
		interrupted = interrupted || latest.Error != ""
	}
	if interrupted || !last.Closed {
		return "stopped"
	}
	return "finished"
}

// finalView is all that a page needs once there is no program to ask.
type finalView struct {
	view
	// Recent and Whole are the charts for each span of time, by loop.
	Recent map[string]charts `json:"recent"`
	Whole  map[string]charts `json:"whole"`
}

func (s *site) serveEnd(w http.ResponseWriter, r *http.Request) {
	e := &s.ending
	e.waiting.Add(1)
	defer e.waiting.Add(-1)
	select {
	case <-r.Context().Done():
	case <-time.After(endWait):
		e.lastLeft.Store(new(time.Now()))
		w.WriteHeader(http.StatusNoContent)
	case <-e.ended:
		reply(w, http.StatusOK, s.finalView())
		_ = http.NewResponseController(w).Flush() // a client that has gone needs no answer
		e.told.Add(1)
	}
}

func (s *site) finalView() finalView {
	report, recent := s.history.read(false)
	_, whole := s.history.read(true)
	v := finalView{view: s.viewOf(report, recent, nil), Recent: map[string]charts{}, Whole: map[string]charts{}}
	busiest := slices.SortedStableFunc(slices.Values(v.Report.Loops), func(a, b hybrid.LoopReport) int { return bySeconds(b, a) })
	v.Whole[v.Loop] = chart(whole, v.Loop) // there may be no loop
	for _, l := range busiest[:min(len(busiest), maxFinalLoops)] {
		v.Recent[l.Name], v.Whole[l.Name] = chart(recent, l.Name), chart(whole, l.Name)
	}
	return v
}
