package tune

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/optimize"
)

const (
	storeKind     = "tuning"
	recordVersion = 1
)

// A record is a search's memory as stored. Values are text, so that they keep
// their meaning when a parameter's range changes.
type record struct {
	Version int      `json:"version"`
	Domains []string `json:"domains"` // what each free parameter accepted
	Best    []string `json:"best"`
	Cost    float64  `json:"cost"`
	Gain    float64  `json:"gain"`
	Settled bool     `json:"settled"`
	Tried   []tried  `json:"tried,omitempty"`
}

type tried struct {
	Values []string `json:"values"`
	Ratio  float64  `json:"ratio"`
}

// storeKey includes the pins: a run with one pinned must not replace what free runs learned.
func (t *Tuner) storeKey(v *view) []string {
	key := []string{t.name, fmt.Sprintf("%q", t.key)}
	for i, p := range t.params {
		key = append(key, p.Name()+v.pins[i])
	}
	return key
}

func (t *Tuner) domains(v *view) []string {
	var domains []string
	for _, i := range v.free {
		domains = append(domains, t.params[i].Info().Values)
	}
	return domains
}

func (t *Tuner) encode(v *view, p optimize.Point) []string {
	texts := make([]string, len(p))
	for k, i := range v.free {
		texts[k] = t.grids[i].Text(p[k])
	}
	return texts
}

// decode returns nil if a value is no longer accepted.
func (t *Tuner) decode(v *view, texts []string) optimize.Point {
	if len(texts) != len(v.free) {
		return nil
	}
	p := make(optimize.Point, len(texts))
	for k, i := range v.free {
		var ok bool
		if p[k], ok = t.grids[i].Find(texts[k]); !ok {
			return nil
		}
	}
	return p
}

// recall starts a view from its stored record. Anything wrong with that is a miss.
func (t *Tuner) recall(v *view) bool {
	if t.key == nil || len(v.free) == 0 {
		return false
	}
	var r record
	data, ok := store.Get(storeKind, t.storeKey(v)...)
	if !ok || json.Unmarshal(data, &r) != nil || r.Version != recordVersion {
		return false
	}
	m := optimize.Memory{Best: t.decode(v, r.Best), Cost: r.Cost, Gain: r.Gain}
	m.Settled = r.Settled && slices.Equal(r.Domains, t.domains(v))
	for _, tr := range r.Tried {
		m.Tried = append(m.Tried, optimize.Tried{Point: t.decode(v, tr.Values), Ratio: tr.Ratio})
	}
	if !v.search.Recall(m) {
		return false
	}
	t.saved, v.recalledGain = outcome(t.storeKey(v), r), v.search.Gain()
	return true
}

// outcome sums up a record, leaving out what varies by noise alone.
func outcome(key []string, r record) string {
	return fmt.Sprintf("%q %q %q %t %d %.0e", key, r.Domains, r.Best, r.Settled, len(r.Tried), r.Cost)
}

// Save stores what has been learned, if that has changed. The tuner also does
// so itself whenever it comes to rest.
func (t *Tuner) Save() error {
	t.saving.Lock()
	defer t.saving.Unlock()
	t.mu.Lock()
	v, saved, related := t.view, t.saved, t.opts.Related
	m, ok := v.search.Memory()
	t.mu.Unlock()
	if !ok || t.key == nil || len(v.free) == 0 {
		return nil
	}
	if v.bridge != nil { // the next process has another start
		m.Gain = 0
	}
	r := record{Version: recordVersion, Domains: t.domains(v), Best: t.encode(v, m.Best), Cost: m.Cost, Gain: m.Gain, Settled: m.Settled}
	for _, tr := range m.Tried {
		r.Tried = append(r.Tried, tried{t.encode(v, tr.Point), tr.Ratio})
	}
	key := t.storeKey(v)
	if outcome(key, r) == saved {
		return nil
	}
	data, err := json.Marshal(r)
	if err == nil {
		err = store.Put(storeKind, data, key...)
	}
	if err == nil {
		err = t.giveAdvice(v, related, m.Best)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.saveErr = nil; err != nil {
		t.saveErr = t.wrap(fmt.Errorf("saving what was learned: %w", err))
	} else {
		t.saved = outcome(key, r)
	}
	return t.saveErr
}
