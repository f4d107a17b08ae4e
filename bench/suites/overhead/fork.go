package overhead

import (
	_ "embed"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/internal/runtime/pool"
)

//go:embed c/fork.c
var forkSource string

var forkPeer = &harness.Peer{File: "fork.c", Source: forkSource}

// delayLength is about two microseconds of multiplications.
const delayLength = 2000

// delays gives each chunk a word to work on, in cache lines of its own.
type delays []struct {
	word uint64
	_    [120]byte
}

func (d delays) Chunk(_, chunk int) {
	word := d[chunk].word
	for range delayLength {
		word = word*0x5851f42d4c957f2d + 1
	}
	d[chunk].word = word
}

// forkJoin gives every thread a short delay and takes the time of one delay off
// the total. With no delay, the pool would let the caller do all the chunks
// before any worker had started, and so would not be forking at all.
func forkJoin(b *harness.B) error {
	const forks = 20000
	threads := b.Threads()
	if threads == 1 {
		return harness.NotMeasured("there is only one thread")
	}
	var workers pool.Pool
	var team pool.Team
	defer workers.Close()
	run := func() (harness.Sample, error) {
		alone, together := make(delays, 1), make(delays, threads)
		start := time.Now()
		for range forks {
			alone.Chunk(0, 0)
		}
		delay := time.Since(start)

		start = time.Now()
		for range forks {
			team.Run(&workers, threads, threads, threads, &together)
		}
		s := harness.Sample{Elapsed: time.Since(start) - delay, Check: alone[0].word}
		for _, d := range together {
			s.Check += d.word
		}
		return s, nil
	}
	return b.Compare(harness.Comparison{
		Work: forks, Unit: "ns", Target: harness.AtLeast(1), Rounds: harness.Pick(b, 11, 3),
		Troika: harness.Contender{Name: "Troika", Run: run},
		Peers:  []harness.Contender{b.Peer("OpenMP", forkPeer, forks, delayLength)},
	})
}
