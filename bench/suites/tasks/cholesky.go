//go:build linux

package tasks

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/hybrid"
)

//go:embed c/tiles.c
var tilesSource string

// cholesky factorises a matrix with small tiles, where the runtime's cost shows,
// and with large ones, where its order does. Both sides run the same machine code.
func cholesky(b *harness.B, rt *hybrid.Runtime) error {
	if _, err := exec.LookPath("gcc"); err != nil {
		return harness.NotMeasured("gcc is not installed")
	}
	path := filepath.Join(os.Getenv("TROIKA_CACHE"), "tiles.so")
	gcc := exec.CommandContext(b.Context(), "gcc", "-O3", "-march=native", "-shared", "-fPIC", "-o", path, "-xc", "-", "-lm")
	gcc.Stdin = strings.NewReader(tilesSource)
	if out, err := gcc.CombinedOutput(); err != nil {
		return fmt.Errorf("gcc: %w\n%s", err, out)
	}
	library, err := purego.Dlopen(path, purego.RTLD_NOW)
	if err != nil {
		return err
	}
	defer purego.Dlclose(library)

	for _, size := range harness.Pick(b, [][2]int{{40, 64}, {20, 192}}, [][2]int{{8, 64}}) {
		m := &matrix{tiles: size[0], width: size[1]}
		stored := m.tiles * (m.tiles + 1) / 2 * m.width * m.width
		memory, err := cpu.Alloc(8 * stored) // one block on huge pages, as the peer has
		if err != nil {
			return err
		}
		defer memory.Free()
		m.data = unsafe.Slice((*float64)(memory.Data), stored)
		if err := m.open(rt, library); err != nil {
			return err
		}
		q, n := hybrid.NewTask(rt, "cholesky"), float64(m.tiles*m.width)
		c := harness.Comparison{
			Name: fmt.Sprint("tile-", m.width), Work: n * n * n / 3e9, Unit: "Gflop/s", Target: harness.AtLeast(1),
			Note:   fmt.Sprintf("%.0f rows", n),
			Troika: harness.Timed("Troika", m.reset, func() error { return m.factorise(b, q) }, m.checksum),
			Peers:  []harness.Contender{onStarPU(b, "StarPU dmda", "cholesky", path, m.tiles, m.width)},
		}
		if err := b.Compare(c); err != nil {
			return err
		}
		if m.width < longTaskWidth {
			continue
		}
		c.Name, c.Troika.Run = c.Name+"-spare-processor", withSpareProcessor(c.Troika.Run)
		if err := b.Compare(c); err != nil {
			return err
		}
	}
	return nil
}

// longTaskWidth is the least tile whose tasks stay in C long enough for Go's scheduler to step in.
const longTaskWidth = 128

// withSpareProcessor raises GOMAXPROCS by one for a run, which starts no more workers. While all
// of its processors are busy, Go takes one from each long call into C and gives it to another thread.
func withSpareProcessor(run func() (harness.Sample, error)) func() (harness.Sample, error) {
	return func() (harness.Sample, error) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1))
		return run()
	}
}

// matrix is the upper triangle of a symmetric matrix, in tiles.
type matrix struct {
	tiles, width          int
	data                  []float64
	a                     [][]*hybrid.Array[float64]
	factor, solve, update func(hybrid.Part) error
}

func (m *matrix) open(rt *hybrid.Runtime, library uintptr) error {
	var failure error
	load := func(name string, arrays int) func(hybrid.Part) error {
		f, err := purego.Dlsym(library, name)
		failure = errors.Join(failure, err)
		return func(p hybrid.Part) error {
			var tiles [3]uintptr // arrays do not move, and p keeps them
			for i := range arrays {
				data, _ := hybrid.Data[float64](p, i)
				tiles[i] = uintptr(unsafe.Pointer(&data[0]))
			}
			purego.SyscallN(f, uintptr(m.width), tiles[0], tiles[1], tiles[2])
			return nil
		}
	}
	m.factor, m.solve, m.update = load("tile_factor", 1), load("tile_solve", 2), load("tile_update", 3)
	m.a = make([][]*hybrid.Array[float64], m.tiles)
	return errors.Join(failure, m.each(func(i, j int, tile []float64) (err error) {
		if i == j {
			m.a[i] = make([]*hybrid.Array[float64], m.tiles)
		}
		m.a[i][j], err = hybrid.Wrap(rt, tile)
		return err
	}))
}

func (m *matrix) each(f func(i, j int, tile []float64) error) (err error) {
	size, rest := m.width*m.width, m.data
	for i := range m.tiles {
		for j := i; j < m.tiles && err == nil; j++ {
			err, rest = f(i, j, rest[:size]), rest[size:]
		}
	}
	return err
}

// reset fills in a matrix whose diagonal dominates.
func (m *matrix) reset() error {
	return m.each(func(i, j int, tile []float64) error {
		for e := range tile {
			if tile[e] = rig.Noise(i*m.tiles+j, e); i == j && e%(m.width+1) == 0 {
				tile[e] += float64(2 * m.tiles * m.width)
			}
		}
		return nil
	})
}

func (m *matrix) checksum() (uint64, error) { return harness.Checksum(m.data), nil }

func (m *matrix) factorise(b *harness.B, q *hybrid.Task) (err error) {
	submit := func(f func(hybrid.Part) error, data ...hybrid.Use) {
		if err == nil {
			err = q.Submit(b.Context(), hybrid.Func(f, data...))
		}
	}
	for k, row := range m.a {
		submit(m.factor, hybrid.Out(row[k]))
		for j := k + 1; j < m.tiles; j++ {
			submit(m.solve, hybrid.Out(row[j]), hybrid.In(row[k]))
		}
		for i := k + 1; i < m.tiles; i++ {
			for j := i; j < m.tiles; j++ {
				submit(m.update, hybrid.Out(m.a[i][j]), hybrid.In(row[i]), hybrid.In(row[j]))
			}
		}
	}
	return errors.Join(err, q.Wait(b.Context()))
}
