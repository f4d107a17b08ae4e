package remote

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/netfault"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/schedule"
)

// holder takes a chunk and keeps it until it is stopped. It counts the chunks that it holds.
func holder(held *atomic.Int32) runFunc {
	return func(ctx context.Context, _ schedule.Chunk) (any, error) {
		held.Add(1)
		defer held.Add(-1)
		<-ctx.Done()
		return "cut short", nil
	}
}

func TestAMachineThatLeavesHandsItsChunkBack(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	wait := p.submit(t, schedule.Job{Tasks: 100, Input: "whole"})
	var held atomic.Int32
	first := join(t, p.URL(), machine("first", holder(&held)))
	eventually(t, "it has a chunk", func() bool { return held.Load() == 1 })
	first.leave()
	assert.Zero(t, held.Load())
	p.awaitState(t, "first/w", schedule.Left)

	join(t, p.URL(), machine("second", sleeper))
	results, err := wait()
	require.NoError(t, err)
	assert.NotContains(t, results, "cut short")
	assert.EqualValues(t, 100, p.worker("second/w").Done)
}

func TestAMachineThatIsCutOffComesBack(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	relay, err := netfault.NewRelay(p.server.Addr().String(), 0)
	require.NoError(t, err)
	t.Cleanup(relay.Close)
	var healed atomic.Bool
	var held atomic.Int32
	m := join(t, embeddedScheme+relay.Address()+p.URL()[strings.LastIndexByte(p.URL(), '/'):], machine("far", func(ctx context.Context, c schedule.Chunk) (any, error) {
		if healed.Load() {
			return sleeper(ctx, c)
		}
		return holder(&held)(ctx, c)
	}))
	wait := p.submit(t, schedule.Job{Tasks: 100})
	eventually(t, "it has a chunk", func() bool { return held.Load() == 1 })

	relay.Cut()
	p.awaitState(t, "far/w", schedule.Lost)
	m.await(t, "lost the coordinator")
	eventually(t, "its chunk is stopped", func() bool { return held.Load() == 0 })
	healed.Store(true)
	relay.Mend()
	results, err := wait()
	require.NoError(t, err)
	assert.NotContains(t, results, "cut short")
	assert.EqualValues(t, 100, p.worker("far/w").Done)
}

func TestSpeedsAreRememberedByName(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	first := join(t, p.URL(), machine("host", sleeper))
	eventually(t, "it has been timed", func() bool {
		_, err := p.submit(t, schedule.Job{Tasks: 300})()
		return assert.NoError(t, err) && p.scheduler.Speed("host/w", t.Name()) > 0
	})
	speed := p.scheduler.Speed("host/w", t.Name())
	first.leave()
	p.await(t, "machine left")

	join(t, p.URL(), machine("host", sleeper))
	p.awaitState(t, "host/w", schedule.Idle)
	join(t, p.URL(), machine("host", sleeper))
	p.awaitState(t, "host#2/w", schedule.Idle)
	assert.InEpsilon(t, speed, p.scheduler.Speed("host/w", t.Name()), 0.5)
	assert.Zero(t, p.scheduler.Speed("host#2/w", t.Name()))
}

func TestMachinesWaitForTheCoordinatorToReturn(t *testing.T) {
	t.Parallel()
	opt := Options{KeyFile: filepath.Join(t.TempDir(), "key")}
	first := listen(t, opt)
	opt.Address = "localhost:" + strings.Split(first.server.Addr().String(), ":")[1]
	var held atomic.Int32
	m := join(t, first.URL(), machine("patient", func(ctx context.Context, c schedule.Chunk) (any, error) {
		if c.Input == "hold" {
			return holder(&held)(ctx, c)
		}
		return c.Input, nil
	}))
	first.submit(t, schedule.Job{Tasks: 1, Input: "hold"})
	eventually(t, "it has a chunk", func() bool { return held.Load() == 1 })
	first.server.Shutdown() // with no farewell
	m.await(t, "waiting for it to return")
	eventually(t, "its chunk is stopped", func() bool { return held.Load() == 0 })
	early := join(t, first.URL(), machine("early", echo))
	early.await(t, "waiting for the coordinator")
	early.leave()

	stranger := listen(t, Options{Address: opt.Address})
	m.await(t, "is not that of the coordinator")
	assert.Empty(t, stranger.scheduler.Workers())
	stranger.Close()

	second := listen(t, opt)
	assert.Equal(t, first.URL(), second.URL())
	second.echo(t, "again")
}

func TestEachMachineGetsTheKindsThatItKnows(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	joinFor := func(kind string) {
		m := machine(kind, func(context.Context, schedule.Chunk) (any, error) { return kind, nil })
		m.Kinds = []string{kind}
		join(t, p.URL(), m)
	}
	a, b := p.submit(t, schedule.Job{Kind: "a", Tasks: 1}), p.submit(t, schedule.Job{Kind: "b", Tasks: 1})
	join(t, p.URL(), machine("unable", func(context.Context, schedule.Chunk) (any, error) { return nil, errors.ErrUnsupported })).await(t, "chunk failed")
	for kind, wait := range map[string]func() ([]any, error){"a": a, "b": b} {
		joinFor(kind)
		results, err := wait()
		require.NoError(t, err)
		assert.Equal(t, []any{kind}, results)
	}
}

func TestEachOfAMachinesDevicesIsAWorker(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	join(t, p.URL(), Machine{
		Name: "m", Devices: []hybrid.Option{hybrid.WithDevices("cpu,sim"), simdev.With(&simdev.Device{})},
		Run: func(ctx context.Context, rt *hybrid.Runtime, c schedule.Chunk) (any, error) {
			if err := rt.WaitDevices(ctx); err != nil {
				return nil, err
			}
			var used []string
			for _, d := range rt.Report().Devices {
				if d.Used {
					used = append(used, d.ID)
				}
			}
			c.Input = strings.Join(used, " and ")
			return sleeper(ctx, c)
		},
	})
	ranOn := map[any]bool{}
	eventually(t, "both have run a chunk", func() bool {
		results, err := p.submit(t, schedule.Job{Tasks: 100})()
		assert.NoError(t, err)
		for _, id := range results {
			ranOn[id] = true
		}
		return len(ranOn) >= 2
	})
	assert.Equal(t, map[any]bool{"cpu": true, "sim:0": true}, ranOn)
}

func TestStoppingWhileDevicesOpenIsNoError(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.NoError(t, Join(ctx, p.URL(), Machine{
		Devices: []hybrid.Option{hybrid.WithDevices("cpu,sim"), simdev.With(&simdev.Device{})},
		Run:     func(ctx context.Context, _ *hybrid.Runtime, c schedule.Chunk) (any, error) { return echo(ctx, c) },
	}))
}

type parcel struct {
	Name  string
	exact []float32
}

func TestValuesArriveExactlyAndOnce(t *testing.T) {
	t.Parallel()
	gob.Register(parcel{})
	p := listen(t, Options{})
	join(t, p.URL(), machine("m", func(_ context.Context, c schedule.Chunk) (any, error) {
		if c.Kind == "length" {
			return len(c.Input.([]byte)), nil
		}
		return c.Input, nil
	}))
	p.echo(t, nil)
	p.echo(t, parcel{"\xff", []float32{float32(math.Inf(-1)), math.SmallestNonzeroFloat32}})
	large := make([]byte, 64<<20)
	if testing.Short() {
		large = large[:3*window*pieceSize]
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	p.echo(t, large)

	before := p.conn.Stats().OutBytes
	results, err := p.submit(t, schedule.Job{Kind: "length", Tasks: 1000, Input: large[:1<<20]})()
	require.NoError(t, err)
	assert.Greater(t, len(results), 3)
	assert.Less(t, p.conn.Stats().OutBytes-before, uint64(2<<20), "the input is sent once")
	eventually(t, "ended jobs are forgotten", func() bool {
		p.Coordinator.mu.Lock()
		defer p.Coordinator.mu.Unlock()
		return len(p.jobs) == 0
	})
}

func TestABadJobHarmsNoOther(t *testing.T) {
	t.Parallel()
	type unregistered struct{ X int }
	huge := make([]byte, MaxSize) // never touched
	p := listen(t, Options{})
	join(t, p.URL(), machine("m", func(ctx context.Context, c schedule.Chunk) (any, error) {
		switch c.Input {
		case "huge":
			return huge, nil
		case "odd":
			return unregistered{}, nil
		case "panic":
			panic("broken")
		}
		return sleeper(ctx, c)
	}))
	sound := p.submit(t, schedule.Job{Tasks: 500})
	for _, c := range []struct {
		input any
		want  string
	}{{huge, "limit is 256 MiB"}, {"huge", "limit is 256 MiB"}, {unregistered{}, "gob.Register"}, {"odd", "gob.Register"}, {"panic", "panic: broken"}} {
		_, err := p.submit(t, schedule.Job{Tasks: 1, Priority: 100, Input: c.input})()
		assert.ErrorContains(t, err, c.want)
	}
	_, err := sound()
	assert.NoError(t, err)
	assert.NotContains(t, p.String(), "lost")
}

func TestAnExistingServer(t *testing.T) {
	t.Parallel()
	opt := server.Options{Username: "team", Password: "word", MaxPayload: 4096}
	s := existingServer(t, opt)
	p := listen(t, Options{Address: "nats://team:word@" + s.Addr().String()})
	m := join(t, p.URL(), machine("m", echo))
	p.echo(t, bytes.Repeat([]byte("larger than the server allows"), 1000))

	err := refusal(t, strings.Replace(p.URL(), "word", "wrong", 1), machine("m", echo))
	assert.ErrorIs(t, err, ErrRefused)
	assert.ErrorContains(t, err, "uthorization")

	opt.Port = s.Addr().(*net.TCPAddr).Port
	s.Shutdown()
	m.await(t, "lost the coordinator")
	existingServer(t, opt)
	p.echo(t, "after its restart")
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	_, taken, _ := net.SplitHostPort(p.server.Addr().String())
	gone := existingServer(t, server.Options{})
	goneURL := gone.ClientURL()
	gone.Shutdown()
	for address, want := range map[string]string{
		"4222": "bad address", "localhost:65536": "bad address", "localhost:" + taken: "Error listening",
		p.URL(): "a URL to join", goneURL: "connecting to the NATS server",
	} {
		_, err := Listen(t.Context(), p.scheduler, Options{Address: address})
		assert.ErrorContains(t, err, want)
	}
	w := schedule.Func("w", echo)
	for want, m := range map[string]Machine{
		"0 workers": {}, "is nil": {Workers: []schedule.Worker{nil}}, "two of": {Workers: []schedule.Worker{w, w}},
		"printable": machine("a\nb", echo),
	} {
		err := refusal(t, p.URL(), m)
		assert.ErrorIs(t, err, schedule.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
