package cpu

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapMemory(bytes int, _ bool) ([]byte, error) {
	at, err := windows.VirtualAlloc(0, uintptr(bytes), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&at)), bytes), nil
}

func releaseMemory(b []byte) {
	_, _ = windows.VirtualAlloc(uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), windows.MEM_RESET, windows.PAGE_READWRITE) // keeping them is harmless
}

func preferHugePages([]byte) {} // Windows gives them only with a privilege

func unmapMemory(b []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&b[0])), 0, windows.MEM_RELEASE) // fails only for a range that is not mapped
}
