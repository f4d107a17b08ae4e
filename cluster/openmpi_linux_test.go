//go:build mpi && !mpich

package cluster

import "github.com/troika/troika/internal/mpirun"

var launcher = mpirun.OpenMPI
