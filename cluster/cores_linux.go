package cluster

import "golang.org/x/sys/unix"

// allowedCores lists the processors that this process may run on.
func allowedCores() (cores []uint64) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil { // there are more than the set holds
		return firstCores()
	}
	for core, count := 0, set.Count(); len(cores) < count; core++ {
		if set.IsSet(core) {
			cores = append(cores, uint64(core))
		}
	}
	return cores
}
