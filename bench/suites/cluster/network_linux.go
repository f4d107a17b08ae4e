package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/internal/testsupport/mpirun"
	"github.com/troika/troika/internal/testsupport/netfault"
)

const (
	heatPackage = "github.com/troika/troika/examples/heat"
	delay       = time.Millisecond // each way
)

// network is hosts made of namespaces, which take the launcher's two cores in turn.
type network struct {
	*netfault.LAN
	launcher launcher
	cores    []string // by host
}

func (l launcher) newNetwork(hosts int, delay time.Duration) (network, error) {
	if l.mpi.Name != mpirun.OpenMPI.Name {
		return network{}, harness.NotMeasured("needs Open MPI")
	}
	lan, err := netfault.NewLAN(hosts, delay)
	if err != nil {
		return network{}, harness.NotMeasured("needs root, ip and nsenter: %v", err)
	}
	return network{lan, l, slices.Repeat(l.cores, hosts)[:hosts]}, nil
}

func (n network) command(program []string) *exec.Cmd {
	return mpirun.OnLAN(n.launcher.Context(), limit, n.LAN, n.cores, n.launcher.folder, program...)
}

// withNetworks calls f with a network that has no delay, and one that has.
func (l launcher) withNetworks(hosts int, f func(prompt, delayed network) error) error {
	prompt, err := l.newNetwork(hosts, 0)
	if err != nil {
		return err
	}
	defer prompt.Close()
	delayed, err := l.newNetwork(hosts, delay)
	if err != nil {
		return err
	}
	defer delayed.Close()
	return f(prompt, delayed)
}

func networkChecksums(l launcher) error {
	return l.withNetworks(4, func(prompt, delayed network) error {
		return l.countDiffering("of four hosts with and without delay", prompt.command, delayed.command)
	})
}

// networkDelay sets heat with the delay against heat without it. Four hosts share two cores, so
// one can work while another waits, which hides some of the delay. Two hosts cannot.
func networkDelay(l launcher) error {
	for _, hosts := range []int{4, 2} {
		for _, p := range harness.Pick(l.B, []problem{{"heat", 2, 1024, 2000}, {"heat", 2, 2048, 1000}, {"heat", 2, 4096, 384}}, []problem{{"heat", 2, 2048, 500}}) {
			if err := l.withNetworks(hosts, func(prompt, delayed network) error {
				program := l.troika(p, 1)
				return l.Compare(harness.Comparison{
					Name: fmt.Sprintf("%d-hosts-%d", hosts, p.n), Work: p.cells() / 1e9, Unit: "Gcell/s", Rounds: 3, Target: harness.AtLeast(0.85),
					Troika: contender("1 ms each way", delayed.command, program), Peers: []harness.Contender{contender("no delay", prompt.command, program)},
				})
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// outage is a failure of the network, and how the job should end.
type outage struct {
	name    string
	peers   []int    // that lose their link with host 2
	env     []string // for the launcher and the ranks
	message string   // a regular expression
	seconds float64  // at most
}

// networkCut cuts links under the heat example, and resumes it on a sound network.
func networkCut(l launcher) error {
	if err := l.mpi.Build(l.Context(), l.folder, heatPackage); err != nil {
		return err
	}
	const leaving = 5 // seconds that the ranks may take to notice, and the launcher to end them
	timeout, idle, interval := harness.Pick(l.B, 60, 4), harness.Pick(l.B, 20, 2), harness.Pick(l.B, 5, 1)
	keepAlive := fmt.Sprintf("OMPI_MCA_oob_tcp_keepalive_time=%d OMPI_MCA_oob_tcp_keepalive_intvl=%d OMPI_MCA_oob_tcp_keepalive_probes=3", idle, interval)
	for _, o := range []outage{
		{"link", []int{1}, harness.Pick(l.B, nil, []string{fmt.Sprintf("TROIKA_CLUSTER_TIMEOUT=%ds", timeout)}), `rank [12] on host[12] has not answered`, float64(timeout + leaving)},
		{"host", []int{0, 1, 3}, strings.Fields(keepAlive), `lost communication with a remote daemon`, float64(idle + 3*interval + leaving)},
	} {
		folder := filepath.Join(l.folder, o.name)
		heat := func(steps int, more ...string) []string {
			return append([]string{filepath.Join(l.folder, "heat"), "-n", "512", "-steps", fmt.Sprint(steps)}, more...)
		}
		seconds, err := l.endAfter(o, folder, heat(1<<30, "-checkpoint", folder, "-every", "200"))
		if err != nil {
			return err
		}
		saved, _ := filepath.Glob(filepath.Join(folder, "checkpoint-*"))
		var number int
		if _, err := fmt.Sscanf(filepath.Base(slices.Max(append(saved, ""))), "checkpoint-%d", &number); err != nil {
			return fmt.Errorf("no checkpoint is left: %w", err)
		}
		steps := 200 * (number + 1) // the first is of step 0
		if err := l.checkResumed(heat(steps, "-checkpoint", folder), heat(steps)); err != nil {
			return err
		}
		l.Figure(harness.Figure{Name: o.name, Value: seconds, Unit: "s", Target: harness.AtMost(o.seconds), Note: "from the cut to mpirun's exit; it resumed to the right checksum"})
	}
	return nil
}

// endAfter starts an outage once a program has saved its progress in folder, and returns the seconds until the job has failed.
func (l launcher) endAfter(o outage, folder string, program []string) (float64, error) {
	n, err := l.newNetwork(4, delay)
	if err != nil {
		return 0, err
	}
	defer n.Close()
	running, ended := context.WithCancel(l.Context())
	defer ended()
	cut := make(chan time.Time, 1)
	go func() {
		for running.Err() == nil {
			if later, _ := filepath.Glob(filepath.Join(folder, "checkpoint-*[3-9]")); len(later) > 0 {
				for _, peer := range o.peers {
					n.Cut(2, peer)
				}
				cut <- time.Now()
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
	cmd := n.command(program)
	cmd.Env = append(cmd.Env, o.env...)
	out, err := cmd.CombinedOutput()
	if err == nil || len(cut) == 0 || !regexp.MustCompile(o.message).Match(out) {
		return 0, fmt.Errorf("a cut %s should end the job with %q, but it ended with %v:\n%s", o.name, o.message, fmt.Sprint(err), out)
	}
	return time.Since(<-cut).Seconds(), nil
}

// checkResumed runs one program on four hosts and another in one process, and compares their checksums.
func (l launcher) checkResumed(resumed, whole []string) error {
	n, err := l.newNetwork(4, delay)
	if err != nil {
		return err
	}
	defer n.Close()
	var outputs []byte
	for _, cmd := range []*exec.Cmd{n.command(resumed), l.oneProcess(whole)} {
		out, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
		outputs = append(outputs, out...)
	}
	sums := regexp.MustCompile(`(?s)resumed after [1-9].*checksum (\w+).*checksum (\w+)`).FindStringSubmatch(string(outputs))
	if sums == nil || sums[1] != sums[2] {
		return fmt.Errorf("the resumed run differs from a whole one:\n%s", outputs)
	}
	return nil
}
