package cpu

import "golang.org/x/sys/unix"

// systemCaches describes the fastest kind of core.
func systemCaches() Caches {
	read := func(name string) int {
		n, _ := unix.SysctlUint32("hw.perflevel0." + name)
		return int(n)
	}
	c := Caches{L1: Cache{read("l1dcachesize"), 1}, L2: Cache{read("l2cachesize"), read("cpusperl2")}}
	if bytes := read("l3cachesize"); bytes > 0 {
		c.Last = Cache{bytes, read("cpusperl3")}
	}
	return c
}
