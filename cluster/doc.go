// Package cluster runs a program's loops on several machines, through MPI.
//
// Open the runtime with [Open] in place of [hybrid.Open], build with the tag mpi,
// and start the program with mpirun or srun:
//
//	go build -tags mpi ./examples/heat && mpirun -n 3 ./heat
//
// Every rank runs the whole program and makes the same calls. Arrays and loops
// are shared out by rows, and the results have the bits that one process gives.
// Fill arrays with a kernel or with [hybrid.Array.WriteOwned], so that no rank
// holds a whole one. Without the tag, MPI need not be installed and there is one
// rank.
//
// [Save] and [Resume] keep checkpoints, with or without MPI. [Schedule] makes each
// rank a worker for package schedule.
//
// The tag mpi alone finds the system's default MPI through pkg-config. Add the tag
// openmpi or mpich to pick one, or mpicc to leave the flags to CC=mpicc.
package cluster
