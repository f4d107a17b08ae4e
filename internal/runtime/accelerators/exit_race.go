//go:build race

package accelerators

// exitsThroughC says that the program ends by C's exit, which runs the destructors of
// libraries. One that another thread is still loading then aborts the program.
const exitsThroughC = true
