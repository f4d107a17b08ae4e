// Package mpirun builds and launches MPI programs for tests and benchmarks. They
// stay on this machine, and cannot outlast a time limit.
package mpirun

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"
)

// MPI is one of the MPIs that Debian installs side by side.
type MPI struct {
	// Name is its build tag beside mpi, and the suffix of its mpirun.
	Name string
	// Package is what pkg-config calls it.
	Package string

	flags, env []string
	prefix     []string // a command that runs mpirun somewhere else
}

// The MPIs.
var (
	OpenMPI = MPI{"openmpi", "ompi-c",
		[]string{"--oversubscribe", "--allow-run-as-root", "--bind-to", "none"},
		[]string{
			"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_mtl=^ofi,psm,psm2", "OMPI_MCA_osc=sm", "OMPI_MCA_plm=isolated",
			"OMPI_MCA_oob_tcp_if_include=lo", "PMIX_MCA_ptl_base_if_include=lo",
			"OMPI_MCA_btl_vader_single_copy_mechanism=none", // containers forbid it
			"OMPI_MCA_odls_base_sigkill_timeout=0",
		}, nil}
	MPICH = MPI{"mpich", "mpich",
		[]string{"-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"},
		[]string{"UCX_TLS=self,sysv,posix", "UCX_NET_DEVICES=lo", "UCX_LOG_LEVEL=error"}, nil}
)

// Check returns why programs cannot be built for m or launched by it, if they cannot.
func (m MPI) Check() error {
	for _, tool := range []string{"mpirun." + m.Name, "timeout", "go"} {
		if _, err := exec.LookPath(tool); err != nil {
			return err
		}
	}
	if err := exec.Command("pkg-config", "--exists", m.Package).Run(); err != nil {
		return fmt.Errorf("pkg-config does not find %s: %w", m.Package, err)
	}
	return nil
}

// Build compiles packages into a folder.
func (m MPI) Build(ctx context.Context, folder string, packages ...string) error {
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-tags", "mpi," + m.Name, "-o", folder + string(os.PathSeparator)}, packages...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// Command returns the command that runs a program on so many ranks, on the CPU. It
// exits with status 124 if it passes the limit.
func (m MPI) Command(ctx context.Context, limit time.Duration, ranks int, program ...string) *exec.Cmd {
	launch := slices.Concat([]string{"--kill-after=3", fmt.Sprint(limit.Seconds())}, m.prefix, []string{"mpirun." + m.Name})
	cmd := exec.CommandContext(ctx, "timeout", slices.Concat(launch, m.flags, []string{"-n", fmt.Sprint(ranks)}, program)...)
	// Finding the hardware would load GPU drivers and look for an X display.
	cmd.Env = slices.Concat(os.Environ(), m.env, []string{"TROIKA_DEVICES=cpu", "HWLOC_COMPONENTS=-gl,-opencl"})
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that the ranks end too
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
