package cuda

import (
	"regexp"
	"strconv"
)

var (
	ptxEntry = regexp.MustCompile(`\.entry\s+([\w$]+)\s*\(([^)]*)\)`)
	// A parameter is a scalar, as in ".param .u64 p", or an array, as in ".param .align 8 .b8 p[24]".
	ptxParam = regexp.MustCompile(`\.[bfsu](\d+)\s[^,\[]*(?:\[(\d+)\])?`)
)

// paramSizes returns the bytes of each parameter of each kernel in ptx. The driver
// cannot tell: it has no call that counts them, and forbids asking past the last.
func paramSizes(ptx string) map[string][]int {
	kernels := map[string][]int{}
	for _, entry := range ptxEntry.FindAllStringSubmatch(ptx, -1) {
		sizes := []int{}
		for _, param := range ptxParam.FindAllStringSubmatch(entry[2], -1) {
			bits, _ := strconv.Atoi(param[1]) // the pattern admits only digits
			elements, _ := strconv.Atoi(param[2])
			sizes = append(sizes, bits/8*max(elements, 1))
		}
		kernels[entry[1]] = sizes
	}
	return kernels
}
