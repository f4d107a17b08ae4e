package tune

import (
	"context"
	"log/slog"
)

func (t *Tuner) logs(level slog.Level) bool {
	return t.opts.Log != nil && t.opts.Log.Enabled(context.Background(), level)
}

// logPhase records that the search has come to rest, or left it.
func (t *Tuner) logPhase(holding bool) {
	if !t.logs(slog.LevelInfo) || t.paused {
		return
	}
	if search := t.view.search; holding {
		t.opts.Log.Info("tuning settled", t.values(t.view.expand(t.wantedBest())), "gain", search.Gain(), "trials", search.Trials())
	} else {
		t.opts.Log.Info("tuning reopened")
	}
}

// logValues records the configuration that is to run next.
func (t *Tuner) logValues() {
	if t.logs(slog.LevelDebug) {
		t.opts.Log.Debug("values changed", t.values(t.levels))
	}
}

func (t *Tuner) values(levels []int) slog.Attr {
	var attrs []slog.Attr
	for i, text := range t.texts(t.view.pins, levels) {
		attrs = append(attrs, slog.String(t.params[i].Name(), text))
	}
	return slog.GroupAttrs("values", attrs...)
}
