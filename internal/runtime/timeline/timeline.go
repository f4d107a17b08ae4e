// Package timeline keeps the latest spans of time on some devices, and writes
// them in the Trace Event format.
package timeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

// Limit is the number of spans that a Ring keeps.
const Limit = 1 << 16

// Track is a kind of span. Each device has one track of each.
type Track uint8

// The tracks.
const (
	Kernels Track = iota
	Copies
	Waits
)

func (t Track) String() string { return [...]string{"kernels", "copies", "waits"}[t] }

// Span is something that a device did. Its JSON form is the event's arguments.
type Span struct {
	Device, Name string        `json:"-"`
	Track        Track         `json:"-"`
	Begin, End   time.Duration `json:"-"`

	Loop   string `json:"loop,omitempty"`
	Calls  int    `json:"calls,omitempty"`
	Points int    `json:"points,omitempty"`
	Bytes  int    `json:"bytes,omitempty"`
}

// Ring holds the latest spans. Its zero value is empty, and safe for concurrent use.
type Ring struct {
	mu    sync.Mutex
	spans []Span
	added int
}

// Add records a span, in place of the oldest if the ring is full.
func (r *Ring) Add(s Span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.End = max(s.End, s.Begin); len(r.spans) < Limit {
		r.spans = append(r.spans, s)
	} else {
		r.spans[r.added%Limit] = s
	}
	r.added++
}

type event struct {
	Phase    string  `json:"ph"`
	Name     string  `json:"name"`
	Category string  `json:"cat,omitempty"`
	Process  int     `json:"pid"`
	Thread   int     `json:"tid"`
	Time     float64 `json:"ts"` // in microseconds
	Duration float64 `json:"dur"`
	Args     any     `json:"args"`
}

// lane is a thread of the trace. The format cannot show spans that overlap on
// one thread, so a track has as many lanes as it has spans at once.
type lane struct {
	thread int
	free   time.Duration
}

type process struct {
	id    int
	lanes [Waits + 1][]lane
}

// WriteTo writes a trace in which each device is a process.
func (r *Ring) WriteTo(w io.Writer) (int64, error) {
	r.mu.Lock()
	spans, dropped := slices.Clone(r.spans), r.added-len(r.spans)
	r.mu.Unlock()
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(a.Begin, b.Begin) })

	events, processes, ids := []event{}, map[string]*process{}, 0
	declare := func(kind, name string, p *process) int {
		ids++
		p.id = cmp.Or(p.id, ids)
		events = append(events, event{Phase: "M", Name: kind, Process: p.id, Thread: ids, Args: map[string]string{"name": name}})
		return ids
	}
	for i := range spans {
		s := &spans[i]
		p := processes[s.Device]
		if p == nil {
			p = &process{}
			processes[s.Device] = p
			declare("process_name", s.Device, p)
		}
		lanes := &p.lanes[s.Track]
		at := slices.IndexFunc(*lanes, func(l lane) bool { return l.free <= s.Begin })
		if at < 0 {
			at, *lanes = len(*lanes), append(*lanes, lane{thread: declare("thread_name", s.Track.String(), p)})
		}
		(*lanes)[at].free = s.End
		events = append(events, event{
			Phase: "X", Name: s.Name, Category: s.Track.String(), Process: p.id, Thread: (*lanes)[at].thread,
			Time: float64(s.Begin-spans[0].Begin) / 1e3, Duration: float64(s.End-s.Begin) / 1e3, Args: s,
		})
	}
	var text bytes.Buffer
	trace := map[string]any{"traceEvents": events, "displayTimeUnit": "ns", "otherData": map[string]int{"dropped": dropped}}
	if err := json.NewEncoder(&text).Encode(trace); err != nil {
		return 0, fmt.Errorf("encode the timeline: %w", err)
	}
	return text.WriteTo(w)
}
