package launch

import (
	"embed"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

//go:embed c/*.c
var cFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"add": func(a, b int) int { return a + b },
		"sub": func(a, b int) int { return a - b },
		// indices names one index for each axis.
		"indices": func(rank int) string {
			names := make([]string, rank)
			for axis := range names {
				names[axis] = "i" + strconv.Itoa(axis)
			}
			return strings.Join(names, ", ")
		},
		// inner lists every axis but the first, fastest first.
		"inner": func(rank int) []int { return lastFirst(rank)[:rank-1] },
	}).ParseFS(cFiles, "c/*.c"))
})

// lastFirst lists the axes, fastest first.
func lastFirst(rank int) []int { return []int{3, 2, 1, 0}[abi.MaxAxes-rank:] }

// render returns the whole program that the named template makes of data. A
// template "start of NAME" goes before the prelude.
func render(kind device.Kind, name string, data any) (string, error) {
	var b strings.Builder
	if kind == device.CUDA {
		b.WriteString("#define TK_CUDA\n")
	} else {
		b.WriteString("#define TK_OPENCL\n")
	}
	if first := templates().Lookup("start of " + name); first != nil {
		if err := first.Execute(&b, data); err != nil {
			return "", err
		}
	}
	b.WriteString(abi.Prelude)
	for _, part := range []string{"dialect.c", name} {
		if err := templates().ExecuteTemplate(&b, part, data); err != nil {
			return "", err
		}
	}
	return b.String(), nil
}

// unit is a kernel's source as c/unit.c places it in a program.
type unit struct {
	Name             string // prefix of its C names
	Types, Functions string
	Narrow           string // the source of the narrow point function, if the program has it
	Rank, Words      int
	Arrays           []unitArray
	Windowed         bool   // some array is a window
	Loads            []part // of its scalars, that may be carried

	// Speculable says that the point function may run at any index on any data,
	// since its work is fixed and it touches no memory. Stages then need no branches,
	// and their instructions overlap.
	Speculable bool

	sharedBins
}

// unitArray says where one of a unit's arrays lives.
type unitArray struct {
	N, Rank  int
	Type     string
	Bins     bool
	BinWords int // of an element

	Tallied bool
	TallyAt int

	// Window, if set, keeps the elements round the point in registers.
	Window []windowAxis
	// Choices and Targets, if set, list the elements of the window that may be read
	// and written. They are searched, since an index known only at run time would put
	// the window in memory.
	Choices, Targets []windowChoice
}

// span is a half-open range.
type span struct{ Lo, Hi int }

func (s span) Len() int { return s.Hi - s.Lo }

func newUnit(name string, k *abi.Kernel) unit {
	u := unit{Name: name, Rank: k.Rank, Words: scalarWords(k), Loads: loadsOf(k)}
	u.Types, u.Functions, _ = strings.Cut(k.Source, abi.SourceBreak)
	for n, a := range k.Arrays {
		ua := unitArray{N: n, Rank: a.Rank, Type: fmt.Sprintf("%s_elem_%d", name, n), Bins: a.Bins}
		if a.Bins {
			format := a.BinFormat()
			ua.Type, ua.BinWords = "tk_i64", format.ElemWords()
		}
		u.Arrays = append(u.Arrays, ua)
	}
	return u
}

func scalarWords(k *abi.Kernel) int { return ceilDiv(k.ScalarBytes, 8) }

// args is a C struct being laid out, field by field.
type args []byte

func (a args) i64(values ...int) args {
	for _, v := range values {
		a = binary.LittleEndian.AppendUint64(a, uint64(v))
	}
	return a
}

func (a args) i32(values ...int) args {
	for _, v := range values {
		a = binary.LittleEndian.AppendUint32(a, uint32(v))
	}
	return a
}

// params appends a unit's struct of parameters.
func (a args) params(j *Job, firstSite int) args {
	a = a.i64(firstSite)
	for n, array := range j.Kernel.Arrays {
		v := &j.Views[n]
		a = a.i64(v.Offset).i64(v.Len[:array.Rank]...).i64(v.Stride[:array.Rank-1]...)
	}
	for _, w := range j.Scalars[:scalarWords(j.Kernel)] {
		a = binary.LittleEndian.AppendUint64(a, w)
	}
	return a.loads(j)
}

// paramBytes is the size of what [args.params] appends.
func paramBytes(k *abi.Kernel) int {
	words := 1 + scalarWords(k) + loadWords(k)
	for _, a := range k.Arrays {
		words += 2 * a.Rank
	}
	return 8 * words
}

// spills reports whether a struct of arguments, passed beside so many buffers,
// is past the size that every device of the kind accepts, and so must go in a
// buffer itself.
func spills(kind device.Kind, bytes, buffers int) bool {
	limit := 1024
	if kind == device.CUDA {
		limit = 4096
	}
	return bytes+8*buffers > limit
}
