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

// view is what the page draws: the history's latest report, in which only the
// chosen loop keeps its tuners' details.
type view struct {
	Program string        `json:"program"`
	Time    time.Time     `json:"time"`
	Uptime  float64       `json:"uptime"`
	Loop    string        `json:"loop"`
	Report  hybrid.Report `json:"report"`
	Charts  charts        `json:"charts"`
}

func (s *site) serveView(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	report, samples := s.history.read(query.Has("whole"))
	v := view{Program: filepath.Base(os.Args[0]), Time: time.Now(), Uptime: time.Since(s.history.began).Seconds(), Report: report}

	loops := loopsOf(report)
	if name := query.Get("loop"); query.Has("loop") && slices.ContainsFunc(loops, func(l hybrid.LoopReport) bool { return l.Name == name }) {
		v.Loop = name
	} else if len(loops) > 0 {
		v.Loop = slices.MaxFunc(loops, bySeconds).Name
	}
	for i, l := range loops {
		if l.Name != v.Loop {
			loops[i].Tuning = nil
		}
	}
	v.Report.Loops, v.Report.Tuners = loops, nil
	v.Charts = chart(samples, v.Loop)
	reply(w, http.StatusOK, v)
}

func bySeconds(a, b hybrid.LoopReport) int { return cmp.Compare(a.Seconds, b.Seconds) }

// loopsOf files each user's tuner under the loop of its name. One that has no
// such loop stands as a loop itself.
func loopsOf(r hybrid.Report) []hybrid.LoopReport {
	loops := slices.Clone(r.Loops)
	for _, t := range r.Tuners {
		at, found := slices.BinarySearchFunc(loops, t.Name, func(l hybrid.LoopReport, name string) int { return cmp.Compare(l.Name, name) })
		if !found {
			loops = slices.Insert(loops, at, hybrid.LoopReport{
				Name: t.Name, Steps: t.Iterations, Seconds: t.Seconds, StepSeconds: t.Seconds / float64(max(t.Iterations, 1)),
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
