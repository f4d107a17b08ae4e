package cgen

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sort"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// toolchain compiles and runs C for one architecture.
type toolchain struct {
	name, cc string
	flags    []string
	arm      bool
}

var toolchains = []toolchain{
	{name: "gcc", cc: "gcc"},
	{name: "clang", cc: "clang"},
	{name: "arm64", cc: "aarch64-linux-gnu-gcc", flags: []string{"-static"}, arm: true},
}

// isas returns the instruction sets that can run here.
func (c toolchain) isas() []string {
	switch x := &cpu.X86; {
	case c.arm || !x.HasAVX2:
		return []string{"base"}
	case x.HasAVX512VL:
		return []string{"base", "avx2", "avx512"}
	}
	return []string{"base", "avx2"}
}

func needTool(t testing.TB, name string) {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the C is cross-checked from linux/amd64")
	}
	if _, err := exec.LookPath(name); err != nil {
		testenv.Missing(t, name+" is not installed")
	}
}

func writePackage(t testing.TB, ks []*ir.Kernel) (dir string) {
	dir = t.TempDir()
	if *keep != "" {
		dir = *keep
	}
	for name, data := range Package("loops", mapped(ks, LoopsOf), "") {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	return dir
}

// compile runs the compiler in dir with the flags that cgo would pass.
func (c toolchain) compile(t testing.TB, dir string, args ...string) (string, error) {
	t.Helper()
	needTool(t, c.cc)
	loops, err := os.ReadFile(filepath.Join(dir, "loops.go"))
	require.NoError(t, err)
	flags := strings.Fields(string(regexp.MustCompile(`#cgo CFLAGS:(.*)`).FindSubmatch(loops)[1]))
	cmd := exec.Command(c.cc, slices.Concat(c.flags, flags, args)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// machine is a running testdata/driver.c.
type machine struct {
	isas  []string
	ks    []*ir.Kernel
	forms [][]form
	in    io.Writer
	out   io.Reader
}

func startMachine(t *testing.T, c toolchain, ks []*ir.Kernel) *machine {
	m := &machine{isas: c.isas(), ks: ks}
	dir := writePackage(t, ks)
	m.forms = mapped(ks, func(k *ir.Kernel) []form { return LoopsOf(k).forms })
	loops, err := os.ReadFile(filepath.Join(dir, "loops.go"))
	require.NoError(t, err)
	symbol := regexp.MustCompile(`troika_[0-9a-f]+`).Find(loops)
	header := fmt.Sprintf("extern void *const %s_32[], *const %[1]s_64[];\nvoid *const *tables[] = {%[1]s_16, %[1]s_32, %[1]s_64};\n", symbol)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tables.h"), []byte(header), 0o644))
	driver, err := filepath.Abs("testdata/driver.c")
	require.NoError(t, err)
	out, err := c.compile(t, dir, "loops.c", driver, "-I.", "-lm", "-o", "driver")
	require.NoError(t, err, "%.3000s", out)

	cmd := exec.Command(filepath.Join(dir, "driver"))
	if c.arm {
		needTool(t, "qemu-aarch64")
		cmd = exec.Command("qemu-aarch64", cmd.Path)
	}
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	m.in = in
	m.out, err = cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		_ = cmd.Wait() // a crash has already failed a read
	})
	return m
}

// run sends one invocation. ran is false if the instruction set lacks the form.
func (m *machine) run(isa, loop, results int, in invocation) (got invocation, ran bool, err error) {
	var b bytes.Buffer
	words := func(ws ...int) {
		for _, w := range ws {
			b.Write(binary.LittleEndian.AppendUint64(nil, uint64(w)))
		}
	}
	words(isa, loop, results, len(in.arrays))
	words(slices.Concat(in.span.Lo[:], in.span.Hi[:], []int{in.span.Checker, in.span.Stream, int(in.span.Padding), len(in.scalars) / 8})...)
	b.Write(in.scalars)
	for i, v := range in.views {
		words(slices.Concat([]int{v.Offset}, v.Len[:], v.Stride[:], []int{len(in.arrays[i]), (i + in.span.Hi[0]) & 1})...)
		b.Write(in.arrays[i])
	}
	if _, err := m.in.Write(b.Bytes()); err != nil {
		return got, false, err
	}
	got, reply := in.clone(), make([]uint64, 2+results)
	err = binary.Read(m.out, binary.LittleEndian, reply)
	for i := 0; err == nil && i < len(got.arrays); i++ {
		_, err = io.ReadFull(m.out, got.arrays[i])
	}
	got.span.Fault, got.results = int(reply[1]), reply[2:]
	return got, reply[0] != 0, err
}

// check runs every loop of kernel i and compares it with the interpreter.
func (m *machine) check(t *testing.T, i int, in invocation) (faulted bool) {
	t.Helper()
	k := m.ks[i]
	want, first := interpret(k, in), len(slices.Concat(m.forms[:i]...))
	for isa, name := range m.isas {
		for j, form := range m.forms[i] {
			where := fmt.Sprintf("kernel %s (k%d), %s form %s, span %+v", k.Desc.Name, i, name, form, in.span)
			got, ran, err := m.run(isa, first+j, len(want.results), in)
			require.NoError(t, err, "crashed in %s", where)
			switch {
			case !ran:
			case len(want.faults) > 0:
				require.Contains(t, want.faults, got.span.Fault, where)
			default:
				require.Zero(t, got.span.Fault, where)
				requireSame(t, k, want, got, where)
			}
		}
	}
	return len(want.faults) > 0
}

func sameBits(x, y *ir.Const) bool {
	return x.Bits == y.Bits || x.T.IsFloat() && math.IsNaN(x.Float()) && math.IsNaN(y.Float())
}

func requireSame(t *testing.T, k *ir.Kernel, want, got invocation, where string) {
	t.Helper()
	for i, bits := range want.results {
		typ := k.Results[i%len(k.Results)].T
		if !sameBits(&ir.Const{T: typ, Bits: bits}, &ir.Const{T: typ, Bits: got.results[i]}) {
			t.Fatalf("%s: result word %d is %#x, want %#x", where, i, got.results[i], bits)
		}
	}
	for i, a := range k.Arrays {
		typ, wanted, held := a.Type, want.arrays[i], got.arrays[i]
		if a.Bins {
			wanted, held = settled(a, wanted), settled(a, held)
		} else if typ == ir.Invalid {
			typ = ir.U8
		}
		if bytes.Equal(wanted, held) {
			continue
		}
		for at := 0; at < len(wanted); at += typ.Size() {
			if w, g := readBits(typ, wanted[at:]), readBits(typ, held[at:]); !sameBits(w, g) {
				t.Fatalf("%s: array %d, %v %d is %#x, want %#x", where, i, typ, at/typ.Size(), g.Bits, w.Bits)
			}
		}
	}
}

// settled returns what accumulators make of bins that start at -0, or for
// integers at 0. Unequal words may stand for one sum.
func settled(a *ir.Array, words []byte) []byte {
	t, format := a.Type, a.BinFormat()
	n := sort.Search(len(words), func(n int) bool { return 8*format.WordsForThread(n+1) > len(words) })
	sums := format.ThreadBinsIn(slices.Clone(unsafe.Slice((*int64)(unsafe.Pointer(&words[0])), len(words)/8)), n)
	bins := make([]byte, n*t.Size())
	for sign := t.Size() - 1; t.IsFloat() && sign < len(bins); sign += t.Size() {
		bins[sign] = 0x80
	}
	sums.Flush()
	abi.SettleThreads([]*abi.ThreadBins{sums}, 0, n, unsafe.Pointer(&bins[0]))
	return bins
}
