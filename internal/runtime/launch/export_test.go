package launch

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// SettleLaunches returns the launches by which a kernel's program would settle an array.
func SettleLaunches(e Engine, k *abi.Kernel, array *abi.Array, sums, elems *View) ([]device.Launch, error) {
	p, err := e.(*engine).single(k)
	if err != nil {
		return nil, err
	}
	return appendSettling(nil, p.settle, array, *sums, *elems), nil
}
