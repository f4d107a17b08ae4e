// Package sortplan decides where and how each sort, grouping, filter and search runs,
// moves its data, and learns from the time that it took.
//
// Calls fall into classes by operation, size, the pattern of their data and where
// that data is. A method is a variant on one site, or a split among the sites.
// Each class has a tuner that chooses its method, by timings that include the
// transfers, and a balancer that gives the shares of a split. Small calls are
// the caller's to run with package sortcpu.
package sortplan

// Variant names an algorithm.
type Variant string

// The variants.
const (
	Auto  Variant = ""
	Quick Variant = "quick"
	Radix Variant = "radix"
	Shell Variant = "shell"

	Binary        Variant = "binary"
	Interpolation Variant = "interpolation"
	Tree          Variant = "tree"

	Counting Variant = "counting" // the one way to filter, and to group
)
