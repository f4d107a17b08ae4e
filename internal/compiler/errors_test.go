package compiler_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler"
	"github.com/troika/troika/internal/compiler/fixture"
)

// In these files a line that ends in "// want text" must get an error that holds
// the text, and no other line may get one. @ stands for the directive.
var mistakes = map[string]string{
	"body/a.go": `package body
import ("fmt"; "math"; "math/cmplx"; "math/rand/v2"; "os"; "slices"; "sync/atomic"; "unsafe")
@
func statements(i int, a []float64) {
	a[i] = math.Exp(a[i]) // want use kmath.Exp
	a[i] = math.Atan2(a[i], 1) // want use kmath.Atan2, or kmath.Atan232 for a float32
	a[i], _ = math.Lgamma(a[i]) // want use kmath.Lgamma
	a[i] = math.Pow10(i) // want use kmath.Pow(10, float64(n))
	a[i] = math.J0(a[i]) // want not one of the exact functions
	a[i] = rand.Float64() // want Philox
	fmt.Println(i) // want only math, math/bits, math/cmplx and parts of
	go helper(i) // want go statement
	defer helper(i) // want defer is not supported
	m := map[int]int{} // want instead of a map
	a[m[0]] = 1
	s := "text"
	s += "more" // want keeps its first value
	_ = s[1:] // want cannot be sliced
	_ = s < "u" // want only constant strings
	f := func() {}
	f = func() {} // want keeps its first value
	_ = []func(){f} // want function value cannot be stored
	_ = append(a, 1) // want only to a slice of its own
	_ = cap(a) // want use len
	_ = make([][]int, 2) // want one flat slice
	_ = make(map[int]int) // want instead of a map
	var none []int
	none = append(none, 1) // want start with make([]T, 0, most)
	b := make([]float64, 3)
	b = a // want stays within one parameter
	for range i {
		b = make([]float64, 3) // want make both slices before the loop
	}
	_ = b
	_ = cmplx.Exp(complex(a[i], 1)) // want s, c := kmath.Sincos(imag(z))
	_ = cmplx.Asin(1) // want real functions of
	_ = struct{ u []int }{} // want would be nil
	_ = recover() // want return early
	var p *int // want pointer cannot be stored
	_ = p
	var x any = i // want instead of an interface
	_ = x
	_ = a == nil // want nil is not supported
	_ = &a // want pointer to a slice
	_ = &a[0] == &a[1] // want cannot compare pointers
	_ = unsafe.Pointer(&i) // want type unsafe.Pointer
	_ = len(os.Args) // want standard library
	var n atomic.Int64
	n.Add(1) // want only math, math/bits
	var huge [1 << 30]int // want too long
	_ = huge
	select {} // want cannot communicate
	if i > 0 {
		goto end // want goto
	}
	slices.SortFunc(a, func(x, y float64) int { return 0 }) // want use slices.SortStableFunc
	_ = slices.Compact(a) // want write it as a loop
	if false {
		fmt.Println("a constant turns this off")
	}
	helper(i)
end:
	panic(i)
}
func helper(i int) {
	helper(i - 1) // want helper is recursive, which a kernel cannot be; rewrite it as a loop (reached from kernel statements)
}
func pick(c bool, a, b []int) []int { // want chosen at run time
	if c { return a }
	return b
}
@
func chooses(i int, a, b []int) { pick(i > 0, a, b)[i] = 1 }
@
func varies(i int, a []int) { a[i] = make([]int, i)[0] } // want must follow from constants
@
func loaded(i int, a []int, n *int) { a[i] = make([]int, *n)[0] } // want not pointers
@
func rows(i int, a, b [][]int) { copy(a, b) } // want on each row
func ping(n int) { func() { ping(n) }() } // want ping is recursive
func fix(f func()) { fix(f) } // want nested over 200 deep
@
func endless(i int) { ping(i); fix(func() {}) }
@
func scratch(i int, a []int) { // want local arrays
	var v [5000]int
	v[a[i]] = 1
	a[i] = v[i]
}`,
	"signature/a.go": `package signature
@
func noIndex(a []int) {} // want first parameters are its loop indices
@
func fiveIndices(a, b, c, d, e int) {} // want the most is 4
@
func text(i int, s string) {} // want instead of a string
@
func pointers(i int, a []struct{ p *int }) {} // want field p
type state struct{ u []int }
type stateArrays int // want troikagen declares stateArrays
@
func clashes(i int, s state) {}
@
func byPointer(i int, s struct{ p *struct{ u []int } }) {} // want the struct itself
@
func alters(i int, s *struct{ u []int; n int }) { s.n++ } // want read-only parameter
@
func labelled(i int, s struct{ u []int; name string }) {} // want type string of s.name
@ reduce=max
func unordered(i int) (r [2]complex64) { return } // want can only be summed
@
func deep(i int, a [][][][][][]int) {} // want more than 5 axes
type loop []loop
@
func endless(i int, a loop) {} // want more than 5 axes
@
func empty(i int, a []struct{}) {} // want are empty
@
func wide(i int, w [9000]int) {} // want pass the large ones as slices
@
func writes(i int, p *int) { *p = 1 } // want read-only parameter
@
func unreduced(i int) int { return i } // want add reduce=
@ reduce=sum,max
func miscounted(i int) int { return i } // want one reduction for each result
@ reduce=max
func truth(i int) bool { return true } // want only numbers reduce
@ reduce=sum
func flagged(i int) (r struct{ N int; On [2]bool }) { return } // want use 0 or 1 for a bool
@ reduce=argmin
func pairAt(i int) [2]int { return [2]int{} } // want take one number, not [2]int
@ reduce=min
func hollow(i int) (r struct{ _ int }) { return } // want holds no number
@ reduce=sum
func crowded(i int) (r [1000][100]int8) { return } // want over 256 numbers
@ accumulate=b // want names no slice
func unnamed(i int, a []int) {}
@ accumulate=a
func bins(i int, a, b []int) {
	a[i] = 1 // want may only apply +=
	a[i] *= 2 // want may only apply +=
	b[i] = a[i] // want may only apply +=
	a[i] = max(a[i+1], 2) // want may only apply +=
	a[i] = max(a[i], a[0]) // want may only apply +=
	a[i]++
	a[0] = min(a[0], 2) // want accumulates by both += or -= and min
}
@ accumulate=a
func fields(i int, a [][2]float64) {
	a[i] = [2]float64{} // want may only apply +=
	a[i][0] = max(a[i][0], 1)
	a[i][i%2] -= 1 // want accumulates by both max and += or -=
}
@
func taken(i int) {}
func takenOver() {} // want rename one of them
type T int
@
func (T) method(i int) {} // want a method cannot be a kernel
@
func generic[E any](i int, a []E) {} // want must list the types
type small interface{ int8 | int16 | uint8 | uint16 }
@
func many[A, B, C small](i int, a A, b B, c C) {} // want over 32 lists`,
	"directive/a.go": `package directive
@ reduce=mean // want unknown reduction
func a(i int) int { return i }
@ reduce // want missing value
func b(i int) int { return i }
@ parallel=4 // want unknown option
func c(i int) {}
//troika:kernal // want is not a directive
func d(i int) {}
@ // want directly above a function

func e(i int) {}
// troika:kernel reduce=sum // want with no space
func f(i int) int { return i }
// Prose about troika:kernel is fine, and so is an example:
//
//	//troika:kernel
const s = "//troika:kernel"`,
	"directive/a_test.go":    "package directive\n@ // want a test file\nfunc g(i int) {}",
	"directive/a_windows.go": "package directive\n@ // want build constraints\nfunc h(i int) {}",
	"directive/a_linux.go":   "package directive\n@\nfunc k(i int) {} // want build constraints",
	"hidden/a.go": `package hidden
import ("slices"; "` + fixture.Path + `/hidden/internal/deep"; "` + fixture.Path + `/tables/settings")
type counter struct{ n int }
func (c *counter) inc() { c.n++ }
var set, lent, sliced, kept, tagged [2]int
var list, count, bad = []int{1}, counter{}, [1]int{}
func init() {
	set[1] = 2
	keep(&lent)
	slices.Sort(sliced[:])
	slices.Sort(list)
	count.inc()
	println(kept[0], len(kept), missing(kept))
	for _, kept := range kept { kept++ }
}
func Read(i int, a []int) {
	a[i] = set[0] // want may be changed at a.go:8, and the code generated for package tables cannot read it
	a[i] = lent[0] // want may be changed at a.go:9
	a[i] = sliced[0] // want may be changed at a.go:10
	a[i] = list[0] // want may be changed at a.go:11
	a[i] = count.n // want may be changed at a.go:12
	a[i] = tagged[0] // want may be changed in b.go
	a[i] = copied // want is initialised from set, which may be changed
	a[i] = borrowed // want settings.Level, which any package may change
	a[i] = deep.Set // want may be changed in b.go
	a[i] = kept[0] + deep.Kept + settings.Level
	a[i] = outside // want panics: index out of range
	a[i] = forever // want runs over
	a[i] = lend()[0]
}
var returned [2]int
func lend() []int { return returned[:] } // want may be changed at a.go:32
func init() { lend()[0] = 1 }
var outside = func() int { i := 2; return bad[i] }()
var forever = func() int { for {} }()
var copied = set[0]
var borrowed = settings.Level
func Grown() int { return grown[0] }
var grown = make([]int, 1, 2) // want constant length`,
	"hidden/b.go":               "//go:build other\npackage hidden\nimport \"" + fixture.Path + "/hidden/internal/deep\"\nfunc init() { tagged[0], deep.Set = 1, deep.Kept }",
	"hidden/internal/deep/a.go": "package deep\nvar Set, Kept int",
	"tables/settings/a.go":      "package settings\nvar Level = 1",
	"tables/a.go": `package tables
import "` + fixture.Path + `/hidden"
var jagged, names, own, total = [][]int{{1}}, map[int]int{}, []int{1}, 0
@
func k(i int, a []int) {
	hidden.Read(i, a)
	a[i] = hidden.Grown()
	a[i] = jagged[0][0] // want fixed length
	a[i] = names[0] // want instead of a map
	p := &own[0]
	*p = 1 // want may only read
	total += a[i] // want add reduce=sum
	own = append(own, a[i]) // want kernels.Filter
}`,
	"tags/a.go": `package tags
import ("math/bits"; "runtime"; "` + fixture.Path + `/tags/lib")
type inner struct{}
func (inner) f() int { return 1 }
type outer struct{ inner }
@
func k(i int, a []int, c cell) {
	a[i] = weak + noRace + old + linux() + pure + lib.N + min(i, 1) + outer{}.f()
	a[i] = variable + everywhere + max(i, bits.UintSize)
	if runtime.GOARCH == "arm64" { a[i]++ } // want runtime.GOARCH depends on the platform
}`,
	"tags/weak.go":    "//go:build !strong\npackage tags\nconst weak = 1 // want make it a variable\ntype cell int8 // want build constraints\nvar variable = 1",
	"tags/strong.go":  "//go:build strong\npackage tags\nfunc min(a, b int) int // want build constraints\nfunc (outer) f() int // want build constraints",
	"tags/race.go":    "//go:build !race\npackage tags\nconst noRace = 1 // want build constraints",
	"tags/old.go":     "//go:build !go1.99\npackage tags\nconst old = 1 // want build constraints",
	"tags/a_linux.go": "package tags\nfunc linux() int { return 1 } // want build constraints",
	"tags/pure.go":    "//go:build cgo\npackage tags\nconst pure = 1 // want build constraints",
	"tags/all.go":     "//go:build go1.21 && (unix || windows) && !js && !ignore\npackage tags\nconst everywhere = 1",
	"tags/shim.go":    "//go:build !go1.21 || ignore\npackage tags\nfunc max(a, b int) int",
	"tags/lib/a.go":   "//go:build !amd64.v3\npackage lib\nconst N = 1 // want build constraints",
	"types/a.go": `package types
import "example.invalid/absent"
func unreached() { kOver(nonsense); absent.G() }
func helper() int { return 1.5 } // want cannot use 1.5
@
func k(i int, a []int) {
	a[i] = helper()
	a[i] = absent.F() // want cannot load package example.invalid/absent
	a[i] = nothing // want undefined: nothing
}`,
	"syntax/a.go": "package syntax\n@\nfunc k(i int) { if } // want expected",
	"size/b.go":   "package size\nimport \"" + fixture.Path + "/size/lib\"\n@\nfunc looksUp(i int, a []int) { a[i] = lib.LookUp() }",
	"size/lib/a.go": "package lib\nvar table = f40(1) // want initialiser of table has over\nfunc LookUp() int { return table }\nfunc f0(x int) int { return x }\n" +
		repeat(40, "func f%d(x int) int { return f%d(x) + f%[2]d(x+1) }\n"),
	"size/a.go": "package size\n@\nfunc k(i int, a []int) { a[i] = f40(i) } // want over 100000 statements\nfunc f0(x int) int { return x }\n" +
		repeat(40, "func f%d(x int) int { return f%d(x) + f%[2]d(x+1) }\n") +
		"type t0 int\n" + repeat(40, "type t%d struct{ n int8; t t%d }\n") + "@\nfunc typed(i int, a []t12, b []t40) {} // want type t40 has over\n" +
		"@\nfunc loops(i int, a []int) { " + strings.Repeat("for a[i] > 0 { ", 60) + strings.Repeat("}", 61) + "\n" +
		"@\nfunc deep(i int, a []int) { " + strings.Repeat("if a[i] > 0 { ", 100) + strings.Repeat("}", 101) + " // want nested over",
}

func repeat(n int, format string) (s string) {
	for i := range n {
		s += fmt.Sprintf(format, i+1, i)
	}
	return s
}

func TestErrors(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	files, want := map[string]string{}, map[string]string{}
	marker := regexp.MustCompile(` // want (.*)`)
	for name, text := range mistakes {
		for i, line := range strings.Split(text, "\n") {
			if m := marker.FindStringSubmatch(line); m != nil {
				want[fmt.Sprint(name, ":", i+1)] = m[1]
			}
		}
		files[name] = strings.ReplaceAll(marker.ReplaceAllString(text, ""), "@", "//troika:kernel")
	}
	dir := fixture.Module(t, files)
	pkgs, err := compiler.Generate(dir, "./...")
	require.Error(t, err)
	for _, pkg := range pkgs {
		assert.Empty(t, pkg.Kernels, pkg.Path)
	}
	written, _ := filepath.Glob(filepath.Join(dir, "*", "troika_gen*"))
	assert.Empty(t, written)

	got := map[string]string{}
	position := regexp.MustCompile(regexp.QuoteMeta(filepath.Base(dir)) + `/(.*?\.go:\d+):\d+: (.*)`)
	for line := range strings.Lines(filepath.ToSlash(err.Error())) {
		m := position.FindStringSubmatch(line)
		require.NotNil(t, m, "no position in %q", line)
		got[m[1]] += m[2]
		assert.Contains(t, slices.Collect(maps.Keys(want)), m[1], line)
	}
	for at, text := range want {
		assert.Contains(t, got[at], text, at)
	}
}
