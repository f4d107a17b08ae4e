//go:build unix && !linux

package cpu

import "golang.org/x/sys/unix"

const (
	adviseHuge = unix.MADV_NORMAL
	noReserve  = 0
)
