package param

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

// Settings are values as text, by name. The name "batch" means every parameter
// called batch; "ingest.batch" means that of the tuner ingest, and wins over
// the short form. Letter case does not matter in names.
type Settings map[string]string

// ParseSettings reads settings such as "ingest.batch=128, mode=sort", separated
// by commas, semicolons or line ends.
func ParseSettings(text string) (Settings, error) {
	s := Settings{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || r == '\n' }) {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, value, ok := strings.Cut(item, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, fmt.Errorf("%w setting %q: write name=value", ErrInvalid, item)
		}
		if err := s.add(name, strings.TrimSpace(value)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s Settings) add(name, value string) error {
	name = strings.ToLower(name)
	if old, ok := s[name]; ok && old != value {
		return invalid(name, "it is set to both %q and %q: keep one", old, value)
	}
	s[name] = value
	return nil
}

// ReadSettings reads a JSON file of up to 1 MiB, such as
//
//	{"threads": 4, "ingest": {"batch": 128, "mode": "sort"}}
func ReadSettings(path string) (Settings, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	defer f.Close()
	text := transform.NewReader(f, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: %w settings: the limit is 1 MiB", path, ErrInvalid)
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, new(json.RawMessage)); errors.As(err, &syntax) {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: %w settings: not JSON: %w", path, line, ErrInvalid, err)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if first, _ := dec.Token(); first != json.Delim('{') {
		return nil, fmt.Errorf(`%s: %w settings: want an object such as {"name": value}`, path, ErrInvalid)
	}
	s := Settings{}
	if err := s.addObject(dec, ""); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// addObject reads the rest of an object token by token, since a map would hide a name given twice.
func (s Settings) addObject(dec *json.Decoder, prefix string) error {
	for {
		key, err := dec.Token()
		if err != nil || key == json.Delim('}') {
			return err
		}
		name := prefix + strings.TrimSpace(fmt.Sprint(key))
		value, err := dec.Token()
		if err != nil {
			return err
		}
		switch _, nested := value.(json.Delim); {
		case value == json.Delim('{') && prefix == "":
			err = s.addObject(dec, name+".")
		case nested || value == nil:
			err = invalid(name, "want a number, a string, true or false")
		default:
			err = s.add(name, fmt.Sprint(value))
		}
		if err != nil {
			return err
		}
	}
}

// Apply pins, in one layer, those of a tuner's parameters that the settings
// name. It returns the names that are addressed to the tuner but match none of
// them. If any value is invalid, nothing changes.
func (s Settings) Apply(layer Layer, tuner string, params ...Any) (unknown []string, err error) {
	prefix := strings.ToLower(tuner) + "."
	chosen := make(map[int]string) // from a parameter to the name of its setting
	for _, name := range slices.Sorted(maps.Keys(s)) {
		short, addressed := strings.CutPrefix(strings.ToLower(name), prefix)
		i := slices.IndexFunc(params, func(p Any) bool {
			return strings.EqualFold(p.Name(), short) || strings.EqualFold(p.Name(), name)
		})
		if _, taken := chosen[i]; i >= 0 && (addressed || !taken) {
			chosen[i] = name
		} else if i < 0 && addressed && !strings.Contains(short, ".") {
			unknown = append(unknown, name)
		}
	}
	order := slices.Sorted(maps.Keys(chosen))
	for _, i := range order {
		if err := params[i].check(s[chosen[i]]); err != nil {
			return nil, err
		}
	}
	for _, i := range order {
		if err := params[i].SetText(layer, s[chosen[i]]); err != nil {
			return nil, err
		}
	}
	return unknown, nil
}
