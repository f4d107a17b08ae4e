//go:build unix

package tasks

import (
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var global int

func TestWatchLifeTakesAnyMemory(t *testing.T) {
	mapped, err := syscall.Mmap(-1, 0, 4096, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(t, err)
	assert.Nil(t, watchLife(unsafe.Pointer(&mapped[0])))
	require.NoError(t, syscall.Munmap(mapped))

	held := make([]int, 100)
	ofGlobal, ofHeld, ofDropped := watchLife(unsafe.Pointer(&global)), watchLife(unsafe.Pointer(&held[7])), watchLife(unsafe.Pointer(new([100]int)))
	runtime.GC()
	assert.Equal(t, []bool{true, true, false}, []bool{ofGlobal(), ofHeld(), ofDropped()})
	runtime.KeepAlive(held)
}
