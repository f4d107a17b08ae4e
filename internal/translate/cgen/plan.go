package cgen

import "github.com/troika/troika/internal/translate/ir"

// form is one loop of a kernel.
type form struct {
	name  string // abi.Loop.Form
	entry string // its entry in the C table, given the kernel's number
}

func writeLoops(t *text, k *ir.Kernel) []form {
	scalarLoop(t, k)
	return []form{{"scalar", "k%d_scalar"}}
}

// Explain says in a few lines how k runs on the CPU's vector units.
func Explain(k *ir.Kernel) string { return "scalar loop\n" }
