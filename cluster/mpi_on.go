//go:build mpi

package cluster

import "github.com/troika/troika/cluster/internal/mpi"

var connect = mpi.Connect
