package remote

import (
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
