//go:build !mpi

package cluster

import "github.com/troika/troika/internal/runtime/comm"

// connect finds no network in a build without MPI.
func connect() (comm.Network, error) { return nil, nil }

const whyAlone = "build the program with -tags mpi"
