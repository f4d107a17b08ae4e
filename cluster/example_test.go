//go:build !mpi

package cluster_test

import (
	"fmt"
	"log"
	"os"

	"github.com/troika/troika/cluster"
	"github.com/troika/troika/hybrid"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	rt, err := cluster.Open() // one rank here, and any number under mpirun
	check(err)
	defer rt.Close()

	u, err := hybrid.NewArray[float64](rt, 100, 100)
	check(err)
	check(u.WriteOwned(func(at int, run []float64) error {
		for i := range run {
			run[i] = float64(at + i)
		}
		return nil
	}))

	dir, err := os.MkdirTemp("", "checkpoints") // on a cluster, one that all ranks see
	check(err)
	defer os.RemoveAll(dir)
	check(cluster.Save(rt, dir, 40, cluster.Array("u", u)))

	var step int
	found, err := cluster.Resume(rt, dir, &step, cluster.Array("u", u))
	check(err)
	corner := make([]float64, 2)
	check(u.ReadAt(corner, u.Len()-2))
	if rt.Rank() == 0 {
		fmt.Println(found, step, corner)
	}
	// Output: true 40 [9998 9999]
}
