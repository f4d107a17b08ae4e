//go:build mpi && mpich

package cluster

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/mpirun"
)

var launcher = mpirun.MPICH

func TestMPIOtherLauncherIsRefused(t *testing.T) {
	if os.Getenv(asRank) == "" {
		passOnRanks(t, mpirun.OpenMPI, 2)
		return
	}
	_, err := Open()
	require.ErrorContains(t, err, "use the mpirun of the MPI that the program was built with")
}
