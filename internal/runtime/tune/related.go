package tune

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/optimize"
)

const adviceKind = "tuning-advice"

// advice is what a tuner passes on to related ones: the values, by parameter, that beat their start.
type advice struct {
	Version int               `json:"version"`
	Values  map[string]string `json:"values"`
}

// takeAdvice has a view try first what related tuners have found. It ignores values that it lacks.
func (t *Tuner) takeAdvice(v *view) {
	for _, key := range t.opts.Related {
		var a advice
		data, ok := store.Get(adviceKind, key...)
		if !ok || json.Unmarshal(data, &a) != nil || a.Version != recordVersion {
			continue
		}
		p := slices.Clone(v.search.Best())
		for k, i := range v.free {
			if text, given := a.Values[t.params[i].Name()]; given {
				if level, ok := t.grids[i].Find(text); ok {
					p[k] = level
				}
			}
		}
		v.search.Suggest(p)
	}
}

// giveAdvice stores a best point for related tuners, unless pins have shaped it. The caller holds t.saving.
func (t *Tuner) giveAdvice(v *view, related [][]string, best optimize.Point) error {
	if len(v.free) < len(t.params) {
		return nil
	}
	values := map[string]string{}
	for i, g := range t.grids {
		if best[i] != g.Start {
			values[t.params[i].Name()] = g.Text(best[i])
		}
	}
	if len(values) == 0 || maps.Equal(values, t.advised) {
		return nil
	}
	t.advised = values
	data, err := json.Marshal(advice{recordVersion, values})
	for i := 0; i < len(related) && err == nil; i++ {
		err = store.Put(adviceKind, data, related[i]...)
	}
	return err
}
