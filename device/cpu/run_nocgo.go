//go:build !cgo

package cpu

const haveC = false

// Run does jobs in order. Without cgo no kernel has an abi.Loop to make one of.
func Run(jobs []Job) {
	if len(jobs) > 0 {
		panic("cpu: a C loop in a program built without cgo")
	}
}

// RunBlocks does jobs block by block, and is as little needed.
func RunBlocks(jobs []Job, _ []Cut, _ Blocks) { Run(jobs) }
