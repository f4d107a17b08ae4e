package cluster

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/engine"
)

// Open is [hybrid.Open] for one rank of an MPI job. Every rank must call it, and
// must close the runtime before it exits. MPI cannot start twice in a process, so
// once all of its runtimes are closed, no more can be opened.
//
// Ranks on one host share out its GPUs, and its cores too unless GOMAXPROCS is set.
//
// If a rank waits for another that cannot be reached, its calls fail after a minute.
// TROIKA_CLUSTER_TIMEOUT sets another time, or is "off".
func Open(opts ...hybrid.Option) (*hybrid.Runtime, error) {
	n, err := connect()
	if err == nil && (n == nil || n.Size() == 1) {
		if err = checkAlone(); err != nil && n != nil {
			err = errors.Join(err, n.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	if n == nil {
		return hybrid.Open(opts...)
	}
	host, _ := os.Hostname() // ranks with no name are taken to share a host
	seats, err := gatherSeats(n, seat{host, os.Getenv("CUDA_VISIBLE_DEVICES"), allowedCores()})
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", errors.Join(err, n.Close()))
	}
	nameHosts(n, seats)
	share := shareHost(seats, n.Rank())
	if limit := runtime.GOMAXPROCS(0); os.Getenv("GOMAXPROCS") == "" && share.neighbours > 1 {
		if limit < runtime.NumCPU() { // a container's quota, which its ranks share
			limit = max(limit/share.neighbours, 1)
		}
		runtime.GOMAXPROCS(min(share.cores, limit))
	}
	return hybrid.Open(append([]hybrid.Option{engine.WithNetwork(n), engine.WithHostShare(share.index, share.count)}, opts...)...)
}

// checkAlone refuses a process that finds no other rank though its launcher started
// some. Each would do all the work as rank 0, and write the same files.
func checkAlone() error {
	// The first that is set counts, since mpirun may itself go through srun. A shell
	// under srun has the variables of task 0, so only the other tasks are refused.
	for _, v := range []struct {
		name  string
		alone int
	}{{"OMPI_COMM_WORLD_SIZE", 1}, {"PMI_SIZE", 1}, {"SLURM_PROCID", 0}} {
		if n, err := strconv.Atoi(os.Getenv(v.name)); err == nil && n > v.alone {
			return fmt.Errorf("several ranks were launched (%s=%d), but this one finds itself alone; %s; "+
				"for copies that run apart, unset that variable", v.name, n, whyAlone)
		} else if err == nil {
			break
		}
	}
	return nil
}

// seat is what the launcher has given a rank.
type seat struct {
	host, gpus string
	cores      []uint64
}

func gatherSeats(n comm.Network, mine seat) ([]seat, error) {
	all, err := comm.Gather(n, append(comm.AppendText(comm.AppendText(nil, mine.host), mine.gpus), mine.cores...))
	seats := make([]seat, len(all))
	for rank, words := range all {
		s := &seats[rank]
		s.host, words = comm.Text(words)
		s.gpus, s.cores = comm.Text(words)
	}
	return seats, err
}

// nameHosts lets a network's errors say where a rank is.
func nameHosts(n comm.Network, seats []seat) {
	if n, ok := n.(interface{ NameHosts(byRank []string) }); ok {
		hosts := make([]string, len(seats))
		for rank, s := range seats {
			hosts[rank] = s.host
		}
		n.NameHosts(hosts)
	}
}

// hostShare is a rank's part of its host.
type hostShare struct {
	neighbours   int // ranks on the host, itself included
	cores        int
	index, count int // among the ranks that see the same GPUs
}

// shareHost divides each core among the ranks that may run on it.
func shareHost(seats []seat, rank int) (share hostShare) {
	mine := seats[rank]
	users := make([]int, len(mine.cores))
	for other, s := range seats {
		if s.host != mine.host {
			continue
		}
		if share.neighbours++; s.gpus == mine.gpus {
			if share.count++; other < rank {
				share.index++
			}
		}
		for i, core := range mine.cores {
			if slices.Contains(s.cores, core) {
				users[i]++
			}
		}
	}
	cores := 1e-9 // three thirds are one
	for _, n := range users {
		cores += 1 / float64(n)
	}
	share.cores = max(int(math.Floor(cores)), 1)
	return share
}

// firstCores stands in for a list of processors that the system does not give.
func firstCores() []uint64 {
	cores := make([]uint64, runtime.NumCPU())
	for i := range cores {
		cores[i] = uint64(i)
	}
	return cores
}
