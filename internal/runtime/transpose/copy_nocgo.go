//go:build !cgo

package transpose

func (*Pair) copy(int) { panic("transpose: only C loops need it, and this program has none") }
