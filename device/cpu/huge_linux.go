package cpu

import "golang.org/x/sys/unix"

const (
	adviseHuge = unix.MADV_HUGEPAGE
	noReserve  = unix.MAP_NORESERVE
)
