package demo

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/troika/troika/hybrid"
)

// Finish prints the summary, which ends with the result's checksum, and draws
// the picture if -png asked for it.
func (r *Run) Finish(result []float64, picture Picture) error {
	return r.finish(Checksum(result), picture)
}

// FinishArray is Finish for a result that stays in its array.
func (r *Run) FinishArray(result *hybrid.Array[float64], picture Picture) error {
	hash := sha256.New()
	if err := result.Encode(hash); err != nil {
		return err
	}
	return r.finish(hex.EncodeToString(hash.Sum(nil)[:8]), picture)
}

func (r *Run) finish(checksum string, picture Picture) error {
	r.printShares()
	rate := float64(r.cells) * float64(r.done-r.resumed) / float64(max(1, r.elapsed.Nanoseconds()))
	fmt.Printf("%d steps of %d cells in %.2f s: %.3g Gcell/s\n", r.done-r.resumed, r.cells, r.elapsed.Seconds(), rate)
	fmt.Printf("checksum %s\n", checksum)
	if r.png == "" {
		return nil
	}
	img := picture.draw() // on every rank, since it may read an array
	if r.Runtime.Rank() > 0 {
		return nil
	}
	return writePNG(r.png, img)
}

// printShares describes the loop that ran most steps.
func (r *Run) printShares() {
	report := r.Runtime.Report()
	loop := slices.MaxFunc(report.Loops, func(a, b hybrid.LoopReport) int { return cmp.Compare(a.Steps, b.Steps) })
	if ranks, ok := report.Sections["cluster"].(hybrid.ClusterReport); ok {
		fmt.Printf("%d ranks with %.1f%% to %.1f%% of the rows; on rank 0:\n", len(ranks.Shares), 100*slices.Min(ranks.Shares), 100*slices.Max(ranks.Shares))
	}
	var total int64
	for _, d := range loop.Devices {
		total += d.Points
	}
	for _, d := range loop.Devices {
		i := slices.IndexFunc(report.Devices, func(known hybrid.DeviceReport) bool { return known.ID == d.ID })
		fmt.Printf("device %-9s %5.1f%%  %s", d.ID, 100*float64(d.Points)/float64(max(1, total)), report.Devices[i].Name)
		if d.Reason != "" {
			fmt.Printf(" (%s)", d.Reason)
		}
		fmt.Println()
	}
}

// Checksum returns the start of the SHA-256 of the values' bits, little-endian.
func Checksum(values []float64) string {
	hash := sha256.New()
	var bits []byte
	for chunk := range slices.Chunk(values, 4096) {
		bits = bits[:0]
		for _, v := range chunk {
			bits = binary.LittleEndian.AppendUint64(bits, math.Float64bits(v))
		}
		hash.Write(bits)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
