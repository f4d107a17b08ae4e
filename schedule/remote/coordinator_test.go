package remote

import (
	"context"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/netfault"
	"github.com/troika/troika/schedule"
)

// freezer is a connection, and its dialer, that can stop reading until the test ends.
type freezer struct {
	net.Conn
	frozen atomic.Bool
	thaw   <-chan struct{}
}

func (f *freezer) Dial(network, address string) (_ net.Conn, err error) {
	f.Conn, err = net.Dial(network, address)
	return f, err
}

func (f *freezer) Read(p []byte) (int, error) {
	if f.frozen.Load() {
		<-f.thaw
	}
	return f.Conn.Read(p)
}

func TestCloseDoesNotWaitForAFrozenMachine(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	inv, err := findInvitation(p.URL())
	require.NoError(t, err)
	socket := &freezer{thaw: t.Context().Done()}
	frozen, err := nats.Connect(inv.natsURL(), append(inv.credentials(), nats.SetCustomDialer(socket), nats.NoReconnect(), nats.Timeout(patience))...)
	require.NoError(t, err)
	t.Cleanup(frozen.Close)
	_, err = frozen.SubscribeSync("input")
	require.NoError(t, err)
	require.NoError(t, frozen.Flush())

	socket.frozen.Store(true)
	piece := make([]byte, pieceSize)
	for range (32 << 20) / pieceSize { // more than any socket holds
		require.NoError(t, p.conn.Publish("input", piece))
	}
	start := time.Now()
	p.Close()
	assert.Less(t, time.Since(start), patience/2)
	assert.Nil(t, p.server.Addr(), "the port is free")
}

func TestTheCoordinatorReturnsToAServerThatItWasCutOffFrom(t *testing.T) {
	t.Parallel()
	s := existingServer(t, server.Options{})
	relay, err := netfault.NewRelay(s.Addr().String(), 0)
	require.NoError(t, err)
	t.Cleanup(relay.Close)
	p := listen(t, Options{Address: "nats://" + relay.Address()})
	join(t, strings.Replace(p.URL(), relay.Address(), s.Addr().String(), 1), machine("m", echo))
	p.echo(t, "before")

	relay.Cut()
	p.awaitState(t, "m/w", schedule.Lost)
	relay.Mend()
	p.echo(t, "after")
	assert.Contains(t, p.String(), "lost the NATS server")
}

func TestTheCoordinatorSaysThatItsServerHasRejectedIt(t *testing.T) {
	t.Parallel()
	opt := server.Options{Authorization: "old"}
	s := existingServer(t, opt)
	p := listen(t, Options{Address: "nats://old@" + s.Addr().String()})
	opt.Port, opt.Authorization = s.Addr().(*net.TCPAddr).Port, "new"
	s.Shutdown()
	existingServer(t, opt)
	p.await(t, "no machine can join")
}

func TestCoordinatorsShareAServer(t *testing.T) {
	t.Parallel()
	opt := Options{Address: existingServer(t, server.Options{}).ClientURL()}
	pools := map[string]*pool{"first": listen(t, opt), "second": listen(t, opt)}
	for name, p := range pools {
		join(t, p.URL(), machine("m", func(context.Context, schedule.Chunk) (any, error) { return name, nil }))
	}
	for name, p := range pools {
		results, err := p.submit(t, schedule.Job{Tasks: 1})()
		require.NoError(t, err)
		assert.Equal(t, []any{name}, results)
		assert.Len(t, p.scheduler.Workers(), 1)
	}
}

func TestNoGoroutineOutlivesThePool(t *testing.T) {
	before := runtime.NumGoroutine()
	t.Run("machines come and go", func(t *testing.T) {
		p := listen(t, Options{})
		wait := p.submit(t, schedule.Job{Tasks: 500, Input: make([]byte, 2*pieceSize)})
		for range 3 {
			var held atomic.Int32
			m := join(t, p.URL(), machine("m", holder(&held)))
			eventually(t, "it has a chunk", func() bool { return held.Load() == 1 })
			m.leave()
		}
		join(t, p.URL(), machine("m", sleeper))
		_, err := wait()
		require.NoError(t, err)
		p.submit(t, schedule.Job{Tasks: schedule.MaxTasks})
		p.Close()
	})
	const polling = 1 // the goroutine that runs the condition
	eventually(t, "they have all ended", func() bool { return runtime.NumGoroutine() <= before+polling })
}
