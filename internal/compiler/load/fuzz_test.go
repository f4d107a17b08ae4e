package load

import (
	"go/token"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler/decls/digest"
)

// A comment that starts as a directive does gives a kernel or an error, never silence.
func FuzzDirective(f *testing.F) {
	for _, seed := range []string{"", " reduce=sum, max accumulate=a,b // why", "\treduce=", "s", " reduce=min reduce=min", "\u00a0accumulate=é\r", "//"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		src := []byte("package p\n" + digest.KernelDirective + rest + "\nfunc k(i int) {}\n")
		p, pkg := &Program{Fset: token.NewFileSet()}, &Package{}
		if pkg.Add(p.Fset, "a.go", src) != nil || strings.Contains(rest, "\n") {
			return
		}
		require.True(t, mayHoldDirective(src))
		p.readDirectives(pkg)
		require.NotEqual(t, len(pkg.Kernels) == 1, len(pkg.Errors) > 0)
	})
}
