//go:build mpi && !cgo

package mpi

import (
	"errors"

	"github.com/troika/troika/internal/runtime/comm"
)

// Connect fails: MPI is a C library.
func Connect() (comm.Network, error) {
	return nil, errors.New("the tag mpi needs cgo; build with CGO_ENABLED=1 and a C compiler")
}
