package launch

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// SettleLaunch returns the launch by which a kernel's program would settle an array.
func SettleLaunch(e Engine, k *abi.Kernel, array *abi.Array, sums, elems *View) (device.Launch, error) {
	p, err := e.(*engine).single(k)
	if err != nil {
		return device.Launch{}, err
	}
	return settleLaunch(p.settle, array, sums, elems), nil
}
