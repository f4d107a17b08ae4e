// Package spectral times examples/spectral against the same algorithm in OpenMP C.
package spectral

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/examples/spectral/quantum"
	"github.com/troika/troika/hybrid"
)

//go:embed c/spectral.c
var source string

var peer = &harness.Peer{File: "spectral.c", Source: source}

// Suite has grids that fit in a core's cache, in the shared cache, and in neither.
var Suite = harness.Suite{
	Name:  "spectral",
	Cases: []harness.Case{grid(128, 8000), grid(512, 400), grid(2048, 16)},
	Peers: []*harness.Peer{peer},
}

func grid(n, steps int) harness.Case {
	return rig.OnCPU(fmt.Sprint("quantum-", n), func(b *harness.B, rt *hybrid.Runtime) error {
		return compare(b, rt, n, steps, harness.Comparison{Target: harness.AtLeast(1.3), Warm: harness.Pick(b, 2*time.Second, 0)})
	})
}

// compare completes c, and runs it.
func compare(b *harness.B, rt *hybrid.Runtime, n, steps int, c harness.Comparison) error {
	ctx := b.Context()
	w, err := quantum.New(ctx, rt, n, 0.002)
	if err != nil {
		return err
	}
	inputs := filepath.Join(b.Shared(), "spectral.bin")
	defer os.Remove(inputs)
	if err := write(inputs, w.Psi, w.Factors.Kick, w.Factors.Drift, w.Factors.Forward, w.Factors.Backward); err != nil {
		return err
	}
	psi := make([]complex128, w.Psi.Len())
	c.Work, c.Unit = float64(w.Cells()*steps)/1e6, "Mcell/s"
	c.Troika = harness.Timed("Troika",
		func() error { return w.Reset(ctx) },
		func() error { return w.Advance(ctx, steps) },
		func() (uint64, error) { err := w.Psi.Read(psi); return harness.Checksum(psi), err })
	c.Peers = []harness.Contender{b.Peer("OpenMP C", peer, n, steps, inputs), b.Peer("C vectorised by hand", peer, n, steps, inputs, "across")}
	return b.Compare(c)
}

// write stores arrays one after another. The peer starts from them, since its sines would have other bits.
func write(path string, arrays ...*hybrid.Array[complex128]) error {
	var file []byte
	for _, a := range arrays {
		values := make([]complex128, a.Len())
		err := a.Read(values)
		if err == nil {
			file, err = binary.Append(file, binary.NativeEndian, values)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(path, file, 0o644)
}
