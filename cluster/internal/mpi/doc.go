// Package mpi is a network on the system's MPI. It is empty without the tag mpi.
package mpi
