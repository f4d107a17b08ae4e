package harness

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/testenv"
)

func runCase(t *testing.T, run func(b *B) error) *Report {
	t.Helper()
	report, err := Run(t.Context(), []Suite{{Name: "s", Cases: []Case{{"c", run}}}}, Options{})
	require.NoError(t, err)
	return report
}

// scripted takes the given numbers of seconds in turn, and logs its name.
func scripted(log *string, name string, check uint64, seconds ...time.Duration) Contender {
	return Contender{Name: name, Run: func() (Sample, error) {
		*log += name
		s := Sample{seconds[0] * time.Second, check}
		seconds = seconds[1:]
		return s, nil
	}}
}

func TestCompare(t *testing.T) {
	var log string
	slow := scripted(&log, "g", 7, 40)
	slow.Once = true
	report := runCase(t, func(b *B) error {
		return b.Compare(Comparison{
			Work: 8, Unit: "u/s", Rounds: 3, Target: AtLeast(3), Plot: true,
			Troika: scripted(&log, "T", 7, 5, 1, 2, 3),
			Peers:  []Contender{scripted(&log, "c", 7, 4, 100, 5), slow},
		})
	})
	require.Equal(t, "T"+"cgT"+"Tc"+"Tc", log)
	row := report.Rows[0]
	require.Equal(t, []float64{4, 2.5, 1.6, 1, 0.5, 20},
		[]float64{row.Value, row.Ratio, row.Cold, row.ColdRatio, row.Contenders[0].Spread, row.Contenders[2].Ratio})
	require.Equal(t, Missed, row.Verdict)

	var table strings.Builder
	require.NoError(t, report.WriteTable(&table))
	require.Regexp(t, `s/c +4 u/s ±50% +c 1.6 ±960% +2.50× +1.00× +>= 3 MISSED +g 0.2 \(20.00×\)`, table.String())

	path := filepath.Join(t.TempDir(), "out")
	require.NoError(t, report.WriteJSON(path))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var back Report
	require.NoError(t, json.Unmarshal(data, &back))
	require.Equal(t, []float64{4, 100, 5}, back.Rows[0].Contenders[1].Seconds)

	require.NoError(t, report.WritePlot(path+".svg"))
	data, err = os.ReadFile(path + ".svg")
	require.NoError(t, err)
	require.Contains(t, string(data), "2.50× c")
}

func TestDifferentResultsFail(t *testing.T) {
	var log string
	report := runCase(t, func(b *B) error {
		return b.Compare(Comparison{Troika: scripted(&log, "T", 1, 1, 1), Peers: []Contender{scripted(&log, "c", 2, 1)}})
	})
	require.Equal(t, Failed, report.Rows[0].Verdict)
	require.Contains(t, report.Rows[0].Note, "results differ")
}

// With the first peer absent, the target must not be judged by the second.
func TestAbsentPeer(t *testing.T) {
	var log string
	absent := Contender{Name: "c", Run: func() (Sample, error) { return Sample{}, NotMeasured("no compiler") }}
	row := runCase(t, func(b *B) error {
		return b.Compare(Comparison{
			Work: 1, Rounds: 1, Target: AtLeast(1),
			Troika: scripted(&log, "T", 0, 1, 1), Peers: []Contender{absent, scripted(&log, "g", 0, 9)},
		})
	}).Rows[0]
	require.Zero(t, row.Ratio)
	require.Empty(t, row.Verdict)
	require.Equal(t, "c not measured: no compiler", row.Note)
}

func TestRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	caches := map[string]bool{}
	figure := func(b *B) error {
		caches[os.Getenv("TROIKA_CACHE")] = true
		b.Figure(Figure{Value: 2, Target: AtMost(2)})
		return nil
	}
	suites := []Suite{{Name: "s", Cases: []Case{
		{"a-fails", func(*B) error { return errors.New("broken") }},
		{"a-panics", func(*B) error { panic("broken") }},
		{"a-skips", func(*B) error { return NotMeasured("no GPU") }},
		{"a-one", figure}, {"b", figure}, {"a-two", figure},
		{"a-interrupted", func(*B) error { cancel(); return nil }},
		{"a-late", figure},
	}}}
	report, err := Run(ctx, suites, Options{Match: regexp.MustCompile("^s/a")})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, []int{2, 1, 2}, []int{report.Count(Failed), report.Count(Skipped), report.Count(Met)})
	require.Len(t, caches, 2)

	_, err = Run(t.Context(), suites, Options{Match: regexp.MustCompile("none")})
	require.ErrorContains(t, err, "no case matches")
}

func TestPeerHasTheSameChecksum(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil || runtime.GOOS != "linux" {
		testenv.Missing(t, "peers need Linux and gcc")
	}
	const source = `#include "peer.h"
int main(int argc, char **argv) { return peer_report(0.5, peer_checksum(0, argv[1], strlen(argv[1]))); }`
	const text = "two words and a tail"
	runCase(t, func(b *B) error {
		s, err := b.Peer("c", &Peer{File: "echo.c", Source: source}, text).Run()
		require.NoError(t, err)
		require.Equal(t, Sample{time.Second / 2, Checksum([]byte(text))}, s)

		_, err = b.Output(&Peer{File: "bad.c", Source: "not C"})
		require.ErrorContains(t, err, "error")
		_, err = b.Output(&Peer{File: "lib.c", Source: "#include <absent.h>", Needs: "libabsent-dev"})
		require.EqualError(t, err, "not measured: lib.c did not build; it needs libabsent-dev")
		return nil
	})
}
