package remote

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/schedule"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// patience is far longer than anything should take. The benchmarks hold the times to their targets.
const patience = time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, patience, 5*time.Millisecond, what)
}

// journal is a log that may be read while it is written.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func (j *journal) logger() *slog.Logger { return slog.New(slog.NewTextHandler(j, nil)) }

func (j *journal) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, text, func() bool { return strings.Contains(j.String(), text) })
}

// pool is a scheduler with a coordinator.
type pool struct {
	*Coordinator
	journal
}

func listen(t *testing.T, opt Options) *pool {
	t.Helper()
	p := &pool{}
	s := schedule.New(schedule.Options{Attempts: 2})
	t.Cleanup(func() { assert.NoError(t, s.Close(context.Background())) })
	opt.Logger = p.logger()
	var err error
	p.Coordinator, err = Listen(context.Background(), s, opt)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

func (p *pool) worker(name string) schedule.WorkerStatus {
	for _, w := range p.scheduler.Workers() {
		if w.Name == name {
			return w
		}
	}
	return schedule.WorkerStatus{}
}

func (p *pool) awaitState(t *testing.T, name string, states ...schedule.WorkerState) {
	t.Helper()
	eventually(t, name+" is "+string(states[0]), func() bool { return slices.Contains(states, p.worker(name).State) })
}

// submit starts a job, and returns a function that waits for it, and gives its results
// in order, having checked that each task counted once.
func (p *pool) submit(t *testing.T, job schedule.Job) func() ([]any, error) {
	t.Helper()
	results := map[schedule.Range]any{}
	var ranges []schedule.Range
	job.Kind = cmp.Or(job.Kind, t.Name())
	job.Commit = func(r schedule.Range, result any) error {
		ranges, results[r] = append(ranges, r), result
		return nil
	}
	ticket, err := p.scheduler.Submit(t.Context(), job)
	require.NoError(t, err)
	return func() (ordered []any, err error) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		if err := ticket.Wait(ctx); err != nil {
			return nil, err
		}
		slices.SortFunc(ranges, func(a, b schedule.Range) int { return cmp.Compare(a.Lo, b.Lo) })
		var next uint64
		for _, r := range ranges {
			require.Equal(t, next, r.Lo)
			next, ordered = r.Hi, append(ordered, results[r])
		}
		require.Equal(t, job.Tasks, next)
		return ordered, nil
	}
}

// echo has a task sent to a worker and back.
func (p *pool) echo(t *testing.T, input any) {
	t.Helper()
	results, err := p.submit(t, schedule.Job{Tasks: 1, Input: input})()
	require.NoError(t, err)
	require.True(t, assert.ObjectsAreEqual(input, results[0]))
}

type runFunc = func(context.Context, schedule.Chunk) (any, error)

func echo(_ context.Context, c schedule.Chunk) (any, error) { return c.Input, nil }

// sleeper takes a millisecond over each task.
func sleeper(ctx context.Context, c schedule.Chunk) (any, error) {
	select {
	case <-time.After(time.Duration(c.Len()) * time.Millisecond):
		return c.Input, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// machine has one worker, named "w".
func machine(name string, run runFunc) Machine {
	return Machine{Name: name, Workers: []schedule.Worker{schedule.Func("w", run)}, Logger: slog.New(slog.DiscardHandler)}
}

// member is a call of Join.
type member struct {
	journal
	leave func()
}

func join(t *testing.T, url string, m Machine) *member {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	w := &member{leave: sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-done)
	})}
	m.Logger = w.logger()
	go func() { done <- Join(ctx, url, m) }()
	t.Cleanup(w.leave)
	return w
}

// refusal returns the error of a Join that should fail.
func refusal(t *testing.T, url string, m Machine) error {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return Join(ctx, url, m)
}

// existingServer starts a NATS server with no TLS, as another team might run one.
func existingServer(t *testing.T, opt server.Options) *server.Server {
	opt.Host, opt.Port, opt.NoSigs = "127.0.0.1", cmp.Or(opt.Port, server.RANDOM_PORT), true
	s, err := server.NewServer(&opt)
	require.NoError(t, err)
	s.Start()
	require.NotNil(t, s.Addr())
	t.Cleanup(s.Shutdown)
	return s
}
