package stale_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi/stale"
)

// recorder keeps a check's failures.
type recorder struct {
	printer
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestOlderCodeIsNotCalledChanged(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"go.mod":             "module plate\n",
		"plate.go":           "package plate\n\n//troika:kernel\nfunc heat(i int) {}\n",
		"troika_gen.go":      "package plate\n",
		"troika_gen_test.go": "package plate\n\nvar _ = stale.Kernel{Name: \"heat\", Func: heat, Uses: []stale.Decl{}}\n",
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	var r recorder
	stale.Check(&r, []stale.Kernel{{Name: "heat", Uses: []stale.Decl{{Name: "heat", Digest: "f039db9d6b8348e6"}}}})
	assert.Equal(t, []string{
		"cannot tell whether the kernels have changed, since an older troikagen generated their code; run 'go generate'",
	}, r.failures)
}
