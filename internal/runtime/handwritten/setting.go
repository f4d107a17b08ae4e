package handwritten

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/internal/runtime/errs"
)

var (
	shapeNames = []string{"BLOCK_X", "BLOCK_Y", "BLOCK_Z", "ITEMS_X", "ITEMS_Y", "ITEMS_Z"}
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	token      = regexp.MustCompile(`^[\w.+-]+$`)
)

// checkDefines refuses parameters that would not stay single tokens in source.
func checkDefines(v *Variant) error {
	if v.Go != nil {
		return nil
	}
	for _, p := range v.Params {
		info := p.Info()
		if !identifier.MatchString(info.Name) ||
			slices.ContainsFunc(append(info.Choices, info.Value), func(s string) bool { return !token.MatchString(s) }) {
			return errs.Invalid("variant %s: parameter %q becomes a #define, so its name must be an identifier and each value a number or a word", v.Name, info.Name)
		}
	}
	return nil
}

// Setting is a variant with values for its parameters. It is comparable, and does not
// keep its kernel alive. The zero Setting is none.
type Setting struct {
	Variant int // its index in the spec
	name    string
	defines string // "name value" lines
	shape   [6]int // the values of shapeNames
}

// Setting reads a variant's parameters as they stand.
func (k *Kernel) Setting(variant int) Setting {
	v := &k.Variants[variant]
	s := Setting{Variant: variant, name: v.Name, shape: [6]int{256, 1, 1, 1, 1, 1}}
	if k.Rank > 1 {
		s.shape[0], s.shape[1] = 32, 8
	}
	for _, p := range v.Params {
		value := p.Info().Value
		if flag, err := strconv.ParseBool(value); err == nil && len(value) > 1 {
			value = map[bool]string{false: "0", true: "1"}[flag]
		}
		if i := slices.Index(shapeNames, p.Name()); i >= 0 {
			s.shape[i], _ = strconv.Atoi(value) // Compile refuses a 0
		}
		s.defines += p.Name() + " " + value + "\n"
	}
	return s
}

func (s Setting) String() string {
	if s.defines == "" {
		return s.name
	}
	return s.name + " (" + strings.NewReplacer(" ", "=", "\n", " ").Replace(strings.TrimSpace(s.defines)) + ")"
}

// prelude returns the lines that come before a variant's source.
func (s Setting) prelude() string {
	var text strings.Builder
	for line := range strings.Lines(s.defines) {
		text.WriteString("#define " + line)
	}
	for i, name := range shapeNames {
		text.WriteString("#ifndef " + name + "\n#define " + name + " " + strconv.Itoa(s.shape[i]) + "\n#endif\n")
	}
	text.WriteString("#line 1\n")
	return text.String()
}
