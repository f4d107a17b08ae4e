package netfault

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestLANDelaysAndCuts(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make the hosts")
	}
	const delay = time.Millisecond
	lan, err := NewLAN(3, delay)
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	defer lan.Close()
	sockets := make([]net.PacketConn, 3)
	for i := range sockets {
		require.NoError(t, inNetworkOf(lan.Pid(i), func() (err error) {
			sockets[i], err = net.ListenPacket("udp4", lan.Address(i)+":0")
			return err
		}))
		defer sockets[i].Close()
	}
	pass := func(from, to int, patience time.Duration) error {
		_, err := sockets[from].WriteTo([]byte{1}, sockets[to].LocalAddr())
		require.NoError(t, err)
		require.NoError(t, sockets[to].SetReadDeadline(time.Now().Add(patience)))
		_, _, err = sockets[to].ReadFrom(make([]byte, 1))
		return err
	}
	const trips = 100
	start := time.Now()
	for i := range trips {
		require.NoError(t, pass(i%2, 1-i%2, time.Minute))
	}
	t.Log("a trip takes", time.Since(start)/trips)
	require.GreaterOrEqual(t, time.Since(start), trips*delay)

	lan.Cut(0, 1)
	require.ErrorIs(t, pass(0, 1, 50*delay), os.ErrDeadlineExceeded)
	require.ErrorIs(t, pass(1, 0, 50*delay), os.ErrDeadlineExceeded)
	require.NoError(t, pass(0, 2, time.Minute))
}
