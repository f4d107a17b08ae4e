package troika

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/cpu"

	"github.com/troika/troika/internal/compiler/fixture"
)

func TestCFlagsThatChangeBitsAreRefused(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" || !cpu.X86.HasFMA {
		t.Skip("builds a program many times, with the flags of linux/amd64")
	}
	need(t, "go")
	dir := fixture.Module(t, map[string]string{"main.go": `package main
		import ("fmt"; "` + module + `/device/cpu")
		func main() { fmt.Print(cpu.CheckArithmetic()) }`})
	t.Setenv("CGO_ENABLED", "1")
	for compiler, want := range map[string]string{
		"gcc -ffp-contract=fast -march=native": "<nil>",
		"gcc -mfpmath=387":                     "extra precision",
		"gcc -fsingle-precision-constant":      "shortens constants",
		"clang -ffp-contract=fast":             "fuses",
		"clang -freciprocal-math":              "divides by multiplying",
		"clang -fno-signed-zeros":              "sign of zero",
		"clang -fno-honor-nans":                "ignores NaN",
	} {
		name, flags, _ := strings.Cut(compiler, " ")
		need(t, name)
		t.Setenv("CC", name)
		t.Setenv("CGO_CFLAGS", flags)
		assert.Contains(t, run(t, dir, "go", "run", "."), want, compiler)
	}
	t.Setenv("CC", "gcc")
	t.Setenv("CGO_CFLAGS", "")
	assert.Contains(t, run(t, dir, "go", "run", "-ldflags=-linkmode=external -extldflags=-Ofast", "."), "subnormal")
}
