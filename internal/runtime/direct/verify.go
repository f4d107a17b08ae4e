package direct

import (
	"errors"

	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/timeline"
)

// Verify fails if some use of a program does not give the CPU's results on the device. Unless
// a process has done so before, it calls compare, which runs a sample on both and says how they
// differ. The caller does not have the device's turn.
func (d *Device) Verify(source, use string, compare func() (difference, err error)) error {
	on, id := (*accelerators.Device)(d), launch.ProgramID(source, use)
	if _, err := on.Admit(id); !errors.Is(err, launch.ErrUnchecked) {
		return err
	}
	defer on.Trace(timeline.Waits, "check a new program", 0)()
	difference, err := compare()
	if err != nil {
		return err
	}
	on.Judge(id, difference)
	_, err = on.Admit(id)
	return err
}
