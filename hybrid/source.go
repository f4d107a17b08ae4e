package hybrid

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
)

// maxGrid is the most blocks that a launch may have along x, y and z.
var maxGrid = [3]int{1 << 21, 65535, 65535}

var (
	shapeNames = []string{"BLOCK_X", "BLOCK_Y", "BLOCK_Z", "ITEMS_X", "ITEMS_Y", "ITEMS_Z"}
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	token      = regexp.MustCompile(`^[\w.+-]+$`)
)

// checkDefines refuses parameters that would not stay single tokens in source.
func checkDefines(v *Variant) error {
	for _, p := range v.Params {
		info := p.Info()
		plain := !slices.ContainsFunc(append(info.Choices, info.Value), func(s string) bool { return !token.MatchString(s) })
		if v.Go == nil && (!identifier.MatchString(info.Name) || !plain) {
			return invalid("variant %s: parameter %q becomes a #define, so its name must be an identifier and each value a number or a word", v.Name, info.Name)
		}
	}
	return nil
}

// setting is a variant with values for its parameters. It is comparable.
type setting struct {
	*Variant
	defines string // "name value" lines
	shape   [6]int // the values of shapeNames
}

// settingOf reads a variant's parameters as they stand.
func (k *Kernel) settingOf(v *Variant) setting {
	s := setting{Variant: v, shape: [6]int{256, 1, 1, 1, 1, 1}}
	if k.spec.Rank > 1 {
		s.shape[0], s.shape[1] = 32, 8
	}
	for _, p := range v.Params {
		value := p.Info().Value
		if flag, err := strconv.ParseBool(value); err == nil && len(value) > 1 {
			value = map[bool]string{false: "0", true: "1"}[flag]
		}
		if i := slices.Index(shapeNames, p.Name()); i >= 0 {
			s.shape[i], _ = strconv.Atoi(value) // compile refuses a 0
		}
		s.defines += p.Name() + " " + value + "\n"
	}
	return s
}

func (s setting) String() string {
	if s.defines == "" {
		return s.Name
	}
	return s.Name + " (" + strings.NewReplacer(" ", "=", "\n", " ").Replace(strings.TrimSpace(s.defines)) + ")"
}

// compile builds a source variant for a device.
func (s setting) compile(d *accelerator, k *Kernel) (device.Program, device.Function, error) {
	if slices.Min(s.shape[:]) < 1 {
		return nil, nil, invalid("%v must be positive integers, and are %v", shapeNames, s.shape)
	}
	var source strings.Builder
	for line := range strings.Lines(s.defines) {
		source.WriteString("#define " + line)
	}
	for i, name := range shapeNames {
		fmt.Fprintf(&source, "#ifndef %[1]s\n#define %[1]s %[2]d\n#endif\n", name, s.shape[i])
	}
	source.WriteString("#line 1\n" + s.CUDA + s.OpenCL)
	program, err := d.dev.Compile(source.String())
	if err != nil {
		return nil, nil, err
	}
	entry := s.Entry
	if entry == "" {
		entry = k.spec.Name
	}
	f, err := program.Function(entry)
	if threads := s.shape[0] * s.shape[1] * s.shape[2]; err == nil && threads > f.MaxBlock() {
		err = fmt.Errorf("a block of %d threads is over the limit of %d", threads, f.MaxBlock())
	}
	return program, f, err
}

// launch queues a compiled variant over a box, in as many launches as the
// limits of a grid require. It reports whether it queued any.
func (s setting) launch(q device.Queue, f device.Function, c *call, views []launch.View, box footprint.Box) (bool, error) {
	l := device.Launch{Function: f, Grid: [3]int{1, 1, 1}, Block: [3]int(s.shape[:3])}
	number := func(n int) { l.Args = append(l.Args, device.Arg{Value: bytesOf([]int{n})}) }
	for axis := range box.Rank {
		dim := box.Rank - 1 - axis
		per := s.shape[dim] * s.shape[3+dim]
		if l.Grid[dim] = footprint.CeilDiv(box.Hi[axis]-box.Lo[axis], per); l.Grid[dim] > maxGrid[dim] {
			first, rest, grain := box, box, max(c.hand.spec.Align[axis], 1)
			cut := footprint.FloorDiv(box.Lo[axis]+(box.Hi[axis]-box.Lo[axis])/2, grain) * grain
			first.Hi[axis], rest.Lo[axis] = cut, cut
			if cut <= box.Lo[axis] {
				return false, invalid("Align %d on axis %d is more than one launch can cover", grain, axis)
			}
			if queued, err := s.launch(q, f, c, views, first); err != nil {
				return queued, err
			}
			_, err := s.launch(q, f, c, views, rest)
			return true, err
		}
		number(box.Lo[axis])
		number(box.Hi[axis])
	}
	for i, v := range views {
		l.Args = append(l.Args, device.Arg{Buffer: v.Buffer})
		number(v.Offset)
		for _, stride := range v.Stride[:c.arrays[i].rank-1] {
			number(stride)
		}
	}
	for _, value := range c.values {
		held := reflect.New(reflect.TypeOf(value))
		held.Elem().Set(reflect.ValueOf(value))
		l.Args = append(l.Args, device.Arg{Value: unsafe.Slice((*byte)(held.UnsafePointer()), held.Elem().Type().Size())})
	}
	err := q.Launch(&l)
	return err == nil, err
}
