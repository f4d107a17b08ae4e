//go:build !race

package accelerators

const exitsThroughC = false
