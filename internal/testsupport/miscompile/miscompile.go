// Package miscompile gives a real device a compiler with a fault, for tests of the checks
// that keep wrong results from users.
package miscompile

import (
	"fmt"
	"strings"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/engine"
)

// Compiler changes Old to New in each source that holds Within.
type Compiler struct{ Within, Old, New string }

// On returns an option for hybrid.Open under which a device is the only one of its kind,
// and has this compiler.
func (c *Compiler) On(found device.Found) func(*engine.Options) {
	info := found.Info
	info.Driver += fmt.Sprint(*c) // it has verdicts of its own
	open := func() (device.Device, error) {
		d, err := found.Open()
		return &faulty{d, info, c}, err
	}
	return engine.WithDriver(info.Kind, func() ([]device.Found, error) { return []device.Found{{Info: info, Open: open}}, nil })
}

type faulty struct {
	device.Device
	info     device.Info
	compiler *Compiler
}

func (d *faulty) Info() device.Info { return d.info }

func (d *faulty) Compile(source string) (device.Program, error) {
	if c := d.compiler; strings.Contains(source, c.Within) {
		source = strings.ReplaceAll(source, c.Old, c.New)
	}
	return d.Device.Compile(source)
}
