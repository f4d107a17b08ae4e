package verify

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/decls/digest"
	"github.com/troika/troika/internal/runtime/footprint"
)

// sampled compares a[i] = linked(a[i]) with generated code for a[i] = translated(a[i]).
func sampled(data []float64, linked func(float64) float64, translated func(abi.Probe, float64) float64) error {
	o := &abi.Origin{
		Linked: abi.Linked{Func: func(i int, a []float64) { a[i] = linked(a[i]) }},
		Point: func(_ *abi.Frame, s *abi.Span, p abi.Probe) {
			x := (*float64)(p.At(0, s.Lo[0], 0, 0, 0, 0))
			*x = translated(p, *x)
		},
	}
	return Take(o, Call{
		Kernel: &abi.Kernel{Rank: 1, Arrays: []abi.Array{{Rank: 1, ElemSize: 8}}},
		Box:    footprint.Box{Rank: 1, Hi: footprint.PerAxis{len(data)}},
		Arrays: []abi.View{{Data: unsafe.Pointer(&data[0]), Len: [abi.MaxRank]int{len(data)}, Stride: [abi.MaxRank]int{1}}},
	}).Compare()
}

func TestFusingIsNoAlarmAndHidesNoEdit(t *testing.T) {
	defer func(was bool) { fuses = was }(fuses)
	fuses = true
	step := func(x float64) float64 { return math.Copysign(1, x) }
	cases := map[string]struct {
		fused      func(float64) float64
		translated func(abi.Probe, float64) float64
	}{
		"plain": {
			func(x float64) float64 { return math.FMA(x, 0.1, 3) },
			func(p abi.Probe, x float64) float64 { return p.Mul64(x, 0.1) + 3 },
		},
		"cancelling": {
			func(x float64) float64 { return 1e20 * math.FMA(x, x, -float64(x*x)) },
			func(p abi.Probe, x float64) float64 { return p.Mul64(1e20, p.Mul64(x, x)-p.Mul64(x, x)) },
		},
		"branching": {
			func(x float64) float64 { return step(math.FMA(x, x, -float64(x*x))) },
			func(p abi.Probe, x float64) float64 { return step(p.Mul64(x, x) - p.Mul64(x, x)) },
		},
		"chaotic": {
			func(x float64) float64 {
				for range 60 {
					x = math.FMA(x, x, -1.9)
				}
				return x
			},
			func(p abi.Probe, x float64) float64 {
				for range 60 {
					x = p.Mul64(x, x) - 1.9
				}
				return x
			},
		},
	}
	random, data := rand.New(rand.NewPCG(3, 4)), make([]float64, 20)
	for range 200 {
		for i := range data {
			data[i] = random.NormFloat64()
		}
		for name, c := range cases {
			require.NoError(t, sampled(data, c.fused, c.translated), name)
		}
	}
	assert.ErrorIs(t, sampled(data, func(x float64) float64 { return math.FMA(x, 0.1+1e-11, 3) }, cases["plain"].translated), ErrStale)
}

func TestAFunctionThatNoLongerEndsIsStale(t *testing.T) {
	if testing.Short() || fuses {
		t.Skip("waits for the function, which may be let off where Go fuses")
	}
	done := make(chan struct{})
	defer close(done)
	err := sampled([]float64{1}, func(float64) float64 { <-done; return 0 }, func(_ abi.Probe, x float64) float64 { return x })
	assert.ErrorContains(t, err, "does not end")
}

func TestATestMayChangeAVariable(t *testing.T) {
	const src = "package p\nvar table [1000]int"
	var then digest.Package
	then.Add([]byte(src), false)
	table := abi.Decl{Name: "table", Digest: then.Sum(abi.Decl{Name: "table"})}
	for body, want := range map[string]bool{"_ = table[0]": true, "table[0]++": false} {
		dir := t.TempDir()
		writeOld(t, dir, map[string]string{"a.go": src, "a_test.go": "package p\nfunc f() { " + body + " }"})
		o := &abi.Origin{File: filepath.Join(dir, "troika_gen.go"), Packages: []abi.Package{{Path: dir}}, Uses: []abi.Decl{table}}
		assert.Equal(t, want, Stands(o, table), body)
	}
}

// writeOld writes files that are older than the program.
func writeOld(t *testing.T, root string, files map[string]string) {
	for name, text := range files {
		name = filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
		require.NoError(t, os.Chtimes(name, time.Unix(1, 0), time.Unix(1, 0)))
	}
}

func TestFindsOtherModules(t *testing.T) {
	root := t.TempDir()
	writeOld(t, root, map[string]string{
		"go.work":          "use (\n\t./app // ours\n\t./used\n)\n",
		"app/go.mod":       "module app\nreplace x.org/replaced v1.0.0 => \"../two words\"\n",
		"used/go.mod":      "module x.org/used\n",
		"two words/go.mod": "module \"x.org/replaced\"\n",
	})
	o := &abi.Origin{File: filepath.Join(root, "app", "sub", "troika_gen.go"), Packages: []abi.Package{{Path: "app/sub", Module: "app"}}}
	for pkg, want := range map[abi.Package]string{
		{Path: "app/other/deep", Module: "app"}:            "app/other/deep",
		{Path: "x.org/used/p", Module: "x.org/used"}:       "used/p",
		{Path: "x.org/replaced", Module: "x.org/replaced"}: "two words",
	} {
		assert.Equal(t, filepath.Join(root, want), locate(o, pkg))
	}
	assert.Empty(t, locate(o, abi.Package{Path: "x.org/absent", Module: "x.org/absent"}))
}
