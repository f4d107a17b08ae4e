package monitor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/param"
)

const (
	maxBody            = 64 << 10
	maxTimelineSeconds = 20 // within a client's patience
)

// encodable replaces each section with its JSON, or with why it has none, so
// that one NaN does not cost the whole report.
func encodable(r hybrid.Report) hybrid.Report {
	for name, section := range r.Sections {
		if data, err := json.Marshal(section); err != nil {
			r.Sections[name] = err.Error()
		} else {
			r.Sections[name] = json.RawMessage(data)
		}
	}
	return r
}

func (s *site) serveReport(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, encodable(s.rt.Report()))
}

// view is what the page draws: the history's latest report, and the charts of one loop.
type view struct {
	Program string `json:"program"`
	// Time and Uptime are those of the report, and Age is the seconds since.
	Time   time.Time     `json:"time"`
	Uptime float64       `json:"uptime"`
	Age    float64       `json:"age"`
	Ended  string        `json:"ended,omitempty"`
	Loop   string        `json:"loop"`
	Report hybrid.Report `json:"report"`
	Charts charts        `json:"charts"`
}

// serveView leaves out the tuners and the calls of all but the chosen loop.
func (s *site) serveView(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	report, samples := s.history.read(query.Has("whole"))
	v := s.viewOf(report, samples, query["loop"])
	for i := range v.Report.Loops {
		if l := &v.Report.Loops[i]; l.Name != v.Loop {
			l.Tuning, l.Calls = nil, nil
		}
	}
	reply(w, http.StatusOK, v)
}

// viewOf charts one of the wanted loops, or else the busiest.
func (s *site) viewOf(report hybrid.Report, samples []*sample, wanted []string) view {
	taken := samples[len(samples)-1].time
	v := view{
		Program: filepath.Base(os.Args[0]), Ended: s.ending.state(), Report: report,
		Time: taken, Uptime: taken.Sub(s.history.began).Seconds(), Age: time.Since(taken).Seconds(),
	}
	loops := loopsOf(report)
	if at := slices.IndexFunc(loops, func(l hybrid.LoopReport) bool { return slices.Contains(wanted, l.Name) }); at >= 0 {
		v.Loop = loops[at].Name
	} else if len(loops) > 0 {
		v.Loop = slices.MaxFunc(loops, bySeconds).Name
	}
	v.Report.Loops, v.Report.Tuners = loops, nil
	v.Charts = chart(samples, v.Loop)
	return v
}

func bySeconds(a, b hybrid.LoopReport) int { return cmp.Compare(a.Seconds, b.Seconds) }

// loopsOf files each user's tuner under the loop of its name. One that has no
// such loop stands as a loop itself. A queue that has run no kernel is left to the table of tasks.
func loopsOf(r hybrid.Report) []hybrid.LoopReport {
	onlyFunctions := func(l hybrid.LoopReport) bool { return l.Seconds == 0 && r.Task(l.Name).Done > 0 }
	loops := slices.DeleteFunc(slices.Clone(r.Loops), onlyFunctions)
	for _, t := range r.Tuners {
		at, found := slices.BinarySearchFunc(loops, t.Name, func(l hybrid.LoopReport, name string) int { return cmp.Compare(l.Name, name) })
		if !found {
			loops = slices.Insert(loops, at, hybrid.LoopReport{
				Name: t.Name, Steps: t.Iterations, Seconds: t.Seconds, StepSeconds: t.IterationSeconds,
			})
		}
		loops[at].Tuning = append([]hybrid.TunerReport{t}, loops[at].Tuning...)
	}
	return loops
}

func (s *site) serveSteer(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d KiB", maxBody>>10))
		return
	}
	var steering hybrid.Steering
	if err == nil {
		steering, err = parseSteering(body)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, fmt.Sprintf(`%v; send an object such as {"set": {"name": 4}, "release": ["name"], "pause": ["*"]}`, err))
		return
	}
	switch err := s.rt.Steer(steering); {
	case errors.Is(err, hybrid.ErrUnknownName):
		refuse(w, http.StatusNotFound, err.Error())
	case errors.Is(err, hybrid.ErrClosed):
		refuse(w, http.StatusGone, err.Error())
	case err != nil:
		refuse(w, http.StatusUnprocessableEntity, err.Error())
	default:
		reply(w, http.StatusOK, s.history.refresh())
	}
}

// parseSteering takes numbers and booleans for values, as well as text.
func parseSteering(body []byte) (hybrid.Steering, error) {
	var request struct {
		hybrid.Steering
		Set map[string]any `json:"set"`
	}
	dec := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	dec.UseNumber()
	dec.DisallowUnknownFields()
	if err := dec.Decode(&request); err != nil {
		return hybrid.Steering{}, fmt.Errorf("bad JSON: %w", err)
	}
	s := request.Steering
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return s, errors.New("bad JSON: more follows the object")
	}
	s.Set = param.Settings{}
	for name, value := range request.Set {
		switch value.(type) {
		case string, json.Number, bool:
			s.Set[name] = fmt.Sprint(value)
		default:
			return s, fmt.Errorf("the value of %q is not a number, a string, true or false", name)
		}
	}
	if len(s.Set)+len(s.Release)+len(s.Pause)+len(s.Resume)+len(s.Restart) == 0 {
		return s, errors.New("the request changes nothing")
	}
	return s, nil
}

func (s *site) serveTimeline(w http.ResponseWriter, r *http.Request) {
	text := cmp.Or(r.URL.Query().Get("seconds"), "2")
	seconds, err := strconv.ParseFloat(text, 64)
	if inRange := seconds > 0 && seconds <= maxTimelineSeconds; err != nil || !inRange {
		refuse(w, http.StatusBadRequest, fmt.Sprintf("seconds is %q; use a number above 0 and up to %d", text, maxTimelineSeconds))
		return
	}
	if !s.recording.TryLock() {
		refuse(w, http.StatusConflict, "another timeline is being recorded; try again when it is done")
		return
	}
	defer s.recording.Unlock()
	timeline := s.rt.StartTimeline()
	defer timeline.Stop()
	select {
	case <-r.Context().Done():
		return
	case <-time.After(time.Duration(seconds * float64(time.Second))):
	}
	timeline.Stop()
	w.Header().Set("Content-Type", "application/json")
	_, _ = timeline.WriteTo(w) // a client that has gone needs no answer
}
