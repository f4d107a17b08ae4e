//go:build mpi && !mpich

package cluster

import "github.com/troika/troika/internal/testsupport/mpirun"

var launcher = mpirun.OpenMPI
