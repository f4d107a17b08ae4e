// Package cluster measures the solvers under MPI on this host and across a network of namespaces, and simulates large clusters.
package cluster

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/internal/testsupport/mpirun"
)

//go:embed c/heat.c
var heatC string

const (
	rankPackage = "github.com/troika/troika/bench/suites/cluster/rank"
	limit       = 5 * time.Minute // on one launch
)

// Suite holds the cluster's cases.
var Suite = harness.Suite{
	Name: "cluster",
	Cases: []harness.Case{
		withMPI("checksums", checksums),
		withMPI("heat", speed(problem{"heat", 2, 8192, 256}, problem{"heat", 2, 4096, 128})),
		withMPI("laplace", speed(problem{"laplace", 3, 400, 200}, problem{"laplace", 3, 256, 96})),
		withMPI("euler", speed(problem{"euler", 2, 2048, 50}, problem{"euler", 2, 1024, 40})),
		withMPI("slow-rank", slowRank),
		withMPI("memory", memory),
		withMPI("network-checksums", networkChecksums),
		withMPI("network-delay", networkDelay),
		withMPI("network-cut", networkCut),
		{Name: "simulated", Run: simulated},
	},
}

type problem struct {
	solver         string
	axes, n, steps int
}

func (p problem) cells() float64 {
	cells, side := float64(p.steps), p.n-2
	if p.solver == "euler" { // its n leaves out the boundary
		side = p.n
	}
	for range p.axes {
		cells *= float64(side)
	}
	return cells
}

// launcher runs programs under MPI.
type launcher struct {
	*harness.B
	mpi    mpirun.MPI
	folder string
	cores  []string // two that this process may use
}

func withMPI(name string, run func(l launcher) error) harness.Case {
	return harness.Case{Name: name, Run: func(b *harness.B) error {
		l := launcher{B: b, mpi: mpirun.OpenMPI, cores: twoCores()}
		if l.mpi.Check() != nil {
			l.mpi = mpirun.MPICH
		}
		if err := l.mpi.Check(); err != nil {
			return harness.NotMeasured("needs Open MPI or MPICH, and Go: %v", err)
		}
		if _, err := exec.LookPath("taskset"); err != nil || l.cores == nil || exec.Command("go", "list", rankPackage).Run() != nil {
			return harness.NotMeasured("needs Linux, two cores, and to be run within Troika's source")
		}
		var err error
		if l.folder, err = os.MkdirTemp("", "troika-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(l.folder)
		if err := l.mpi.Build(b.Context(), l.folder, rankPackage); err != nil {
			return err
		}
		return run(l)
	}}
}

func twoCores() []string {
	status, _ := os.ReadFile("/proc/self/status")
	list := regexp.MustCompile(`Cpus_allowed_list:\s*(\d+)([-,])(\d+)`).FindStringSubmatch(string(status))
	if list == nil {
		return nil
	}
	if first, _ := strconv.Atoi(list[1]); list[2] == "-" {
		list[3] = strconv.Itoa(first + 1)
	}
	return []string{list[1], list[3]}
}

// troika returns the command line that solves p, after so many times its steps.
func (l launcher) troika(p problem, warm int) []string {
	return append([]string{filepath.Join(l.folder, "rank")},
		strings.Fields(fmt.Sprintf("-solver %s -n %d -steps %d -warm %d", p.solver, p.n, p.steps, warm*p.steps))...)
}

// twoRanks runs a program as two ranks with a core each.
func (l launcher) twoRanks(program []string) *exec.Cmd {
	on := func(core string) []string { return append([]string{"taskset", "-c", core}, program...) }
	return l.mpi.Command(l.Context(), limit, 1, slices.Concat(on(l.cores[0]), []string{":", "-n", "1"}, on(l.cores[1]))...)
}

// oneProcess runs a program as one rank with both cores.
func (l launcher) oneProcess(program []string) *exec.Cmd {
	return l.mpi.Command(l.Context(), limit, 1, append([]string{"taskset", "-c", strings.Join(l.cores, ",")}, program...)...)
}

// outcome is what a launch printed.
type outcome struct {
	harness.Sample
	ranks []rankOutcome
}

type rankOutcome struct {
	rank                int
	share, largest, kib float64 // at the end, at most, and the peak of resident memory
}

func launch(cmd *exec.Cmd) (o outcome, err error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return o, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	for line := range strings.Lines(string(out)) {
		var r rankOutcome
		var seconds float64
		if n, _ := fmt.Sscanf(line, "result %g %x", &seconds, &o.Check); n == 2 {
			o.Elapsed = time.Duration(seconds * 1e9)
		} else if n, _ := fmt.Sscanf(line, "rank %d share %g largest %g peak %g", &r.rank, &r.share, &r.largest, &r.kib); n == 4 {
			o.ranks = append(o.ranks, r)
		}
	}
	slices.SortFunc(o.ranks, func(a, b rankOutcome) int { return a.rank - b.rank })
	if o.Elapsed == 0 {
		return o, fmt.Errorf("%s printed no result:\n%s", cmd, out)
	}
	return o, nil
}

func contender(name string, command func([]string) *exec.Cmd, program []string) harness.Contender {
	return harness.Contender{Name: name, Run: func() (harness.Sample, error) {
		o, err := launch(command(program))
		return o.Sample, err
	}}
}

func checksums(l launcher) error {
	var commands []func([]string) *exec.Cmd
	for _, ranks := range []int{1, 2, 3, 7} {
		commands = append(commands, func(program []string) *exec.Cmd { return l.mpi.Command(l.Context(), limit, ranks, program...) })
	}
	return l.countDiffering("of 1, 2, 3 and 7 ranks", commands...)
}

// countDiffering reports, for each solver, how many ways to launch it differ from a build without MPI.
func (l launcher) countDiffering(ways string, commands ...func([]string) *exec.Cmd) error {
	plain := filepath.Join(l.folder, "plain")
	if out, err := exec.CommandContext(l.Context(), "go", "build", "-o", plain, rankPackage).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	for _, p := range []problem{{"heat", 2, 1001, 300}, {"laplace", 3, 97, 150}, {"euler", 2, 301, 60}} {
		program := l.troika(p, 0)
		want, err := launch(exec.CommandContext(l.Context(), plain, program[1:]...))
		if err != nil {
			return err
		}
		differing := 0.0
		for _, command := range commands {
			got, err := launch(command(program))
			if err != nil {
				return err
			}
			if got.Check != want.Check {
				differing++
			}
		}
		l.Figure(harness.Figure{Name: p.solver, Value: differing, Unit: "differ", Target: harness.AtMost(0), Note: ways + ", from no MPI"})
	}
	return nil
}

// speed sets two ranks of one core against one process on both and, for heat, against MPI C.
func speed(full, quick problem) func(launcher) error {
	return func(l launcher) error {
		p := harness.Pick(l.B, full, quick)
		program := l.troika(p, 2)
		c := harness.Comparison{
			Name: "two-ranks", Work: p.cells() / 1e9, Unit: "Gcell/s", Rounds: 3, Target: harness.AtLeast(0.9), Note: fmt.Sprint("n = ", p.n),
			Troika: contender("Troika", l.twoRanks, program), Peers: []harness.Contender{contender("one process", l.oneProcess, program)},
		}
		if err := l.Compare(c); err != nil || p.solver != "heat" {
			return err
		}
		peer := filepath.Join(l.folder, "heat-c")
		cc := exec.CommandContext(l.Context(), "mpicc."+l.mpi.Name, "-O3", "-march=native", "-ffp-contract=off", "-x", "c", "-", "-x", "none", "-o", peer)
		cc.Stdin = strings.NewReader(heatC)
		if out, err := cc.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cc, err, out)
		}
		c.Name, c.Target = "against-c", harness.AtLeast(2)
		c.Peers = []harness.Contender{contender("MPI C", l.twoRanks, []string{peer, strconv.Itoa(p.n), strconv.Itoa(p.steps)})}
		return l.Compare(c)
	}
}

// slowRank halves one rank's speed with a busy process on its core. A perfect split
// would then take 2/1.5 of the time of two full cores.
func slowRank(l launcher) error {
	program := l.troika(harness.Pick(l.B, problem{"heat", 2, 8192, 256}, problem{"heat", 2, 4096, 256}), 4)
	var efficiency []float64
	var slow outcome
	for range harness.Pick(l.B, 3, 1) {
		even, err := launch(l.twoRanks(program))
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(l.Context())
		hog := exec.CommandContext(ctx, "taskset", "-c", l.cores[1], "sh", "-c", "while :; do :; done")
		if err = hog.Start(); err == nil {
			slow, err = launch(l.twoRanks(program))
		}
		stop()
		if _ = hog.Wait(); err != nil { // it ends by being killed
			return err
		}
		if slow.Check != even.Check {
			return fmt.Errorf("the checksum changed from %x to %x", even.Check, slow.Check)
		}
		efficiency = append(efficiency, even.Elapsed.Seconds()*2/1.5/slow.Elapsed.Seconds())
	}
	l.Figure(harness.Figure{Value: harness.Median(efficiency), Unit: "efficiency", Target: harness.AtLeast(0.9), Note: fmt.Sprintf("the slow rank ends with %.3f of the rows", slow.ranks[1].share)})
	return nil
}

// memory sets each rank's peak resident memory, Go's and MPI's included, against
// its largest share of both arrays and their halos.
func memory(l launcher) error {
	const arrays, haloRows = 2, 64 // on a rank's one inner side, at the deepest exchange
	for _, n := range harness.Pick(l.B, []int{8192, 12288}, []int{8192}) {
		o, err := launch(l.twoRanks(l.troika(problem{"heat", 2, n, 192}, 0)))
		if err != nil {
			return err
		}
		worst, peak := 0.0, 0.0
		for _, r := range o.ranks {
			worst, peak = max(worst, 1024*r.kib/(arrays*8*float64(n)*(r.largest*float64(n)+haloRows))), max(peak, r.kib/1024)
		}
		l.Figure(harness.Figure{
			Name: fmt.Sprint("heat-", n), Value: worst, Unit: "× share and halos", Target: harness.AtMost(1.1), Note: fmt.Sprintf("%.0f MiB at most", peak),
		})
	}
	return nil
}
