//go:build !troika_nogpu && (linux || darwin || windows)

package dl

import "github.com/ebitengine/purego"

func call(addr uintptr, args []uintptr) uintptr {
	r, _, _ := purego.SyscallN(addr, args...)
	return r
}
