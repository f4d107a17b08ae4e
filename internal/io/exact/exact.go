package exact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Marshal returns v as indented JSON. Errors call v by the given name.
func Marshal(name string, v any) ([]byte, error) {
	root, _, err := encode(name, v, false)
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(root, "", "\t")
	if err != nil {
		return nil, fmt.Errorf("%s is nested too deep; use a slice in place of a linked list: %w", name, err)
	}
	return text, nil
}

// Unmarshal sets what target, a pointer, points to. Like encoding/json, it writes through
// the pointers, slices and maps that are there. It changes nothing if it fails, unless
// an unmarshaler fails the second time that it is given some text.
//
// The type may have gained fields, which keep their values, or lost some. A struct
// that has done both is refused, since a field may have been renamed.
func Unmarshal(name string, text []byte, target any) error {
	root, err := parse(text)
	if err != nil {
		return err
	}
	Learn(target)
	p := reflect.ValueOf(target)
	if err := decode(name, root, nil, reflect.New(p.Type().Elem())); err != nil { // a trial
		return err
	}
	return decode(name, root, nil, p)
}

// Message is a value on its way to another copy of the same program.
type Message struct {
	Text   []byte
	Blocks [][]byte // parts of the value's own memory
}

// NewMessage is like [Marshal], and much quicker for slices of numbers.
func NewMessage(name string, v any) (m Message, err error) {
	var root node
	if root, m.Blocks, err = encode(name, v, true); err == nil {
		m.Text, err = json.Marshal(root)
	}
	return m, err
}

// Unmarshal is like [Unmarshal], but may have changed the target when it fails.
func (m Message) Unmarshal(name string, target any) error {
	root, err := parse(m.Text)
	if err != nil {
		return err
	}
	return decode(name, root, m.Blocks, reflect.ValueOf(target))
}

// Learn notes the types that target's interfaces hold, so that values of those types
// can be encoded and decoded from now on.
func Learn(target any) {
	if target != nil {
		survey(addressable(reflect.ValueOf(target)))
	}
}

func parse(text []byte) (root node, err error) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err = d.Decode(&root); err == nil && len(bytes.TrimSpace(text[d.InputOffset():])) > 0 {
		err = errors.New("there is text after the value")
	}
	return root, err
}

// path leads from the root to the value in hand. Each step is a field's name, an
// index, a map's key or the type in an interface.
type path struct {
	parent *path
	step   any
	depth  int
}

func (p *path) to(step any) *path { return &path{p, step, p.depth + 1} }

func (p *path) String() string {
	const most = 24 // steps that are shown
	var steps []string
	for ; p.parent != nil; p = p.parent {
		switch step := p.step.(type) {
		case string:
			steps = append(steps, "."+step)
		case reflect.Type:
			steps = append(steps, fmt.Sprintf(".(%v)", step))
		case nil: // through a pointer
		default:
			steps = append(steps, fmt.Sprintf("[%v]", step))
		}
	}
	if slices.Reverse(steps); len(steps) > most {
		steps = slices.Replace(steps, most/2, len(steps)-most/2, " … ")
	}
	return fmt.Sprint(p.step) + strings.Join(steps, "")
}

func (p *path) errorf(format string, args ...any) error {
	return fmt.Errorf("%v: %w", p, fmt.Errorf(format, args...))
}

// addressable returns a copy of v whose address can be taken.
func addressable(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}
