package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/exact"
)

// In version 2 of a checkpoint, package exact writes the state. In version 1, which
// has no version file, encoding/json did.
const (
	stateFile   = "state.json"
	versionFile = "version"
	version     = "2"
)

func marshalState(state any) ([]byte, error) {
	text, err := exact.Marshal("state", state)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", hybrid.ErrInvalid, err)
	}
	return append(text, '\n'), nil
}

// readState loads the state from a checkpoint's folder, unless state is nil.
func readState(folder string, state any) error {
	unmarshal := exact.Unmarshal
	switch saved, err := os.ReadFile(filepath.Join(folder, versionFile)); {
	case errors.Is(err, fs.ErrNotExist):
		unmarshal = unmarshalVersion1
	case err != nil:
		return err
	case string(bytes.TrimSpace(saved)) != version:
		return fmt.Errorf("%s has version %.20q, and this Troika reads up to %s; resume with the one that saved it", folder, bytes.TrimSpace(saved), version)
	}
	if state == nil {
		return nil
	}
	path := filepath.Join(folder, stateFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := unmarshal("state", bytes.TrimPrefix(text, []byte("\ufeff")), state); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func unmarshalVersion1(name string, text []byte, state any) error {
	var saved map[string]json.RawMessage
	if t := reflect.TypeOf(state).Elem(); json.Unmarshal(text, &saved) == nil && len(saved) == 0 && onlyUnexported(t) {
		return fmt.Errorf("%s.%s was not saved, as version 1 of a checkpoint has no unexported fields; to take just the arrays, pass a nil state", name, t.Field(0).Name)
	}
	return json.Unmarshal(text, state)
}

// onlyUnexported reports whether t is a struct with fields, of which encoding/json sees none.
func onlyUnexported(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return false
	}
	for _, f := range reflect.VisibleFields(t) {
		if f.IsExported() {
			return false
		}
	}
	return t.NumField() > 0
}

// checkTarget refuses a state that Resume could not set, even if there is nothing to resume yet.
func checkTarget(state any) error {
	if v := reflect.ValueOf(state); state != nil && (v.Kind() != reflect.Pointer || v.IsNil()) {
		return fmt.Errorf("%w: the state must be nil or a pointer to a variable, and is a %T; pass &state", hybrid.ErrInvalid, state)
	}
	return nil
}
