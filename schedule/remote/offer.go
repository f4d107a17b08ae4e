package remote

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxWorkers = 1024 // on one machine
	maxName    = 256  // bytes
)

// offer is how a machine introduces itself.
type offer struct {
	Name    string
	Process string // the same each time that one call of Join comes back
	Build   build
	Workers []string
	Kinds   []string
}

func (o offer) encode() []byte {
	text, _ := json.Marshal(o) // it is plain data
	return text
}

func (o offer) validate() error {
	if len(o.Workers) == 0 || len(o.Workers) > maxWorkers {
		return fmt.Errorf("the machine has %d workers; give it a Run, or 1 to %d Workers", len(o.Workers), maxWorkers)
	}
	for _, name := range append([]string{o.Name}, o.Workers...) {
		if name == "" || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("the name %.40q is not 1 to %d bytes of printable text", name, maxName)
		}
	}
	for i, name := range o.Workers {
		if slices.Contains(o.Workers[:i], name) {
			return fmt.Errorf("two of the machine's workers are named %q; give each its own name", name)
		}
	}
	return nil
}
