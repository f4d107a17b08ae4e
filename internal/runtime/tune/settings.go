package tune

import (
	"fmt"
	"os"
	"strings"

	"github.com/troika/troika/param"
)

// HasSettings reports whether the environment names any.
func HasSettings() bool {
	return os.Getenv("TROIKA_PARAMS") != "" || os.Getenv("TROIKA_PARAMS_FILE") != ""
}

// CheckSettings returns the error that New would give for the environment's settings. It
// pins the parameters.
func CheckSettings(name string, params []param.Any) error {
	t := &Tuner{name: name, params: params}
	if err := t.applyEnvironment(); err != nil {
		return t.wrap(err)
	}
	return nil
}

// Names reports whether the environment has a setting for any of some parameters of a tuner.
func Names(tuner string, params []string) bool {
	if !HasSettings() {
		return false
	}
	var refusing []param.Any // each accepts no value that can be written
	for _, name := range params {
		refusing = append(refusing, param.Choice(name, " "))
	}
	return CheckSettings(tuner, refusing) != nil
}

func (t *Tuner) applyEnvironment() error {
	if t.opts.NoSettings {
		return nil
	}
	if path := os.Getenv("TROIKA_PARAMS_FILE"); path != "" {
		settings, err := param.ReadSettings(path)
		if err == nil {
			err = t.apply(param.File, settings)
		}
		if err != nil {
			return fmt.Errorf("TROIKA_PARAMS_FILE: %w", err)
		}
	}
	settings, err := param.ParseSettings(os.Getenv("TROIKA_PARAMS"))
	if err == nil {
		err = t.apply(param.Env, settings)
	}
	if err != nil {
		return fmt.Errorf("TROIKA_PARAMS: %w", err)
	}
	return nil
}

func (t *Tuner) apply(layer param.Layer, settings param.Settings) error {
	unknown, err := settings.Apply(layer, t.name, t.params...)
	if len(unknown) > 0 && t.opts.Strict {
		return t.unknown(unknown[0])
	}
	return err
}

func (t *Tuner) unknown(name string) error {
	var names []string
	for _, p := range t.params {
		names = append(names, p.Name())
	}
	return fmt.Errorf("%w %q: there is no such parameter, only %s", param.ErrInvalid, name, strings.Join(names, ", "))
}

// Preset applies settings in the lowest layer.
func (t *Tuner) Preset(settings param.Settings) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A preset is written for this tuner alone, so every name in it must be known.
	addressed := param.Settings{}
	for name, value := range settings {
		if !strings.HasPrefix(strings.ToLower(name), strings.ToLower(t.name)+".") {
			name = t.name + "." + name
		}
		addressed[name] = value
	}
	if err := t.apply(param.Preset, addressed); err != nil {
		return t.wrap(err)
	}
	return nil
}
