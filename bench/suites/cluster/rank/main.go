// Rank is the MPI program that the cluster suite launches. It warms a solver up,
// times it from its start, and has each rank print its peak memory.
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"time"

	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/cluster"
	"github.com/troika/troika/hybrid"
)

func main() {
	solver := flag.String("solver", "heat", "heat, laplace or euler")
	n, steps := flag.Int("n", 8192, "points along a side"), flag.Int("steps", 200, "steps to time")
	warm := flag.Int("warm", 0, "steps to run first")
	flag.Parse()
	open := map[string]rig.Example{"heat": rig.Heat, "laplace": rig.Laplace, "euler": rig.Euler}[*solver]
	if open == nil {
		log.Fatalf("no solver %q", *solver)
	}
	rt, err := cluster.Open()
	if err == nil {
		err = errors.Join(run(context.Background(), rt, open, *n, *warm, *steps), rt.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, rt *hybrid.Runtime, open rig.Example, n, warm, steps int) error {
	s, err := open(ctx, rt, n)
	if err == nil {
		err = errors.Join(s.Advance(ctx, warm), s.Reset(ctx))
	}
	if err != nil {
		return err
	}
	before, _ := rt.Report().Sections["cluster"].(hybrid.ClusterReport)
	start := time.Now()
	err = s.Advance(ctx, steps)
	seconds := time.Since(start).Seconds()
	var sum checksum
	if err := errors.Join(err, s.State.Encode(&sum)); err != nil {
		return err
	}
	if rt.Rank() == 0 {
		fmt.Printf("result %.9e %016x\n", seconds, sum.total)
	}
	status, _ := os.ReadFile("/proc/self/status") // elsewhere there is no figure
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if report, ok := rt.Report().Sections["cluster"].(hybrid.ClusterReport); ok && peak != nil {
		fmt.Printf("rank %d share %g largest %g peak %s busy %.3f waiting %.3f\n", rt.Rank(), report.Shares[rt.Rank()], report.Largest, peak[1], report.Busy-before.Busy, report.Waiting-before.Waiting)
	}
	return nil
}

// checksum weighs each word by its place, so that ranks in C can add theirs up.
type checksum struct{ words, total uint64 }

func (c *checksum) Write(data []byte) (int, error) {
	for at := 0; at < len(data); at += 8 {
		bits := binary.LittleEndian.Uint64(data[at:])
		c.total, c.words = c.total+(bits^bits>>32)*(2*c.words+1), c.words+1
	}
	return len(data), nil
}
