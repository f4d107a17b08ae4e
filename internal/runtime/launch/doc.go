// Package launch runs generated kernels on an accelerator. It is all the logic
// that CUDA and OpenCL share: it wraps a kernel's point function in entry
// points, shapes their grids, joins reductions on the device, fuses time steps,
// keeps the points of ordered kernels in order, and replays lists of launches that repeat.
//
// The entry points are the templates in the folder c, one text for both
// dialects. Each takes a struct of arguments whose layout the Go file of the
// same name mirrors.
package launch
