package remote

import (
	"context"
	"encoding/binary"
	"log/slog"
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/sched/wire"
	"github.com/troika/troika/schedule"
)

func TestRepeatedAndDamagedMessagesChangeNothing(t *testing.T) {
	t.Parallel()
	s := existingServer(t, server.Options{})
	faulty, err := nats.Connect(s.ClientURL(), nats.NoEcho())
	require.NoError(t, err)
	defer faulty.Close()
	_, err = faulty.Subscribe("troika.*", func(msg *nats.Msg) {
		damaged := slices.Clone(msg.Data)
		damaged[0]++
		for _, data := range [][]byte{msg.Data, damaged, msg.Data[:len(msg.Data)/2], nil} {
			_ = faulty.Publish(msg.Subject, data)
		}
	})
	require.NoError(t, err)
	require.NoError(t, faulty.Flush())

	p := listen(t, Options{Address: s.ClientURL()})
	join(t, p.URL(), machine("m", sleeper))
	_, err = p.submit(t, schedule.Job{Tasks: 300, Input: make([]byte, 2*pieceSize)})()
	require.NoError(t, err)
	assert.EqualValues(t, 300, p.worker("m/w").Done)
	assert.NotContains(t, p.String(), "lost")
}

// mockMachine joins as "mock", and answers each chunk as it is told to.
func mockMachine(t *testing.T, p *pool, answer func(l *link, result header)) {
	inv, err := findInvitation(p.URL())
	require.NoError(t, err)
	j := &joiner{invitation: inv, log: slog.New(slog.DiscardHandler)}
	require.NoError(t, j.connect(nil))
	t.Cleanup(j.conn.Close)
	var l *link
	eventually(t, "it has a link", func() bool {
		l, err = j.greet(t.Context())
		return err == nil
	})
	t.Cleanup(func() { l.end(context.Canceled) })
	l.start(func(m message) {
		if m.Op == opRun {
			answer(l, header{Op: opResult, Chunk: m.Chunk})
		}
	})
	l.send(l.ctx, header{Op: opOffer}, offer{Name: "mock", Build: thisBuild(""), Workers: []string{"w"}}.encode())
}

func TestAFaultyMachineLosesOnlyItsLink(t *testing.T) {
	t.Parallel()
	for want, answer := range map[string]func(*link, header){
		"a message was lost": func(l *link, h header) {
			l.sending.Lock()
			l.sent++
			l.sending.Unlock()
			l.post(h, nil)
		},
		"the limit is 256 MiB": func(l *link, h header) { h.Size = MaxSize + 1; l.post(h, nil) },
		"do not fit together":  func(l *link, h header) { h.Offset, h.Size = 5, 10; l.post(h, []byte("piece")) },
		"no machine sends":     func(l *link, h header) { h.Op = opRun; l.post(h, nil) },
		"no longer connected":  func(l *link, _ header) { l.conn.Close() },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			p := listen(t, Options{})
			mockMachine(t, p, answer)
			wait := p.submit(t, schedule.Job{Tasks: 10})
			p.await(t, want)
			assert.Equal(t, schedule.Lost, p.worker("mock/w").State)
			join(t, p.URL(), machine("sound", echo))
			_, err := wait()
			assert.NoError(t, err)
		})
	}
}

func TestMalformedAndRepeatedResults(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	good, err := wire.Marshal(wire.Outcome{Result: "good"}, MaxSize)
	require.NoError(t, err)
	mockMachine(t, p, func(l *link, h header) {
		if h.Chunk <= 2 {
			l.send(l.ctx, h, good[:5])
		}
		l.send(l.ctx, h, good)
		l.send(l.ctx, h, good)
	})
	_, err = p.submit(t, schedule.Job{Tasks: 1})()
	assert.ErrorContains(t, err, "malformed")
	results, err := p.submit(t, schedule.Job{Tasks: 1})()
	require.NoError(t, err)
	assert.Equal(t, []any{"good"}, results)
}

func FuzzPieces(f *testing.F) {
	first, _ := binary.Append(nil, binary.LittleEndian, header{Op: opResult, Size: 4})
	second, _ := binary.Append(nil, binary.LittleEndian, header{Op: opResult, Offset: 2, Size: 4})
	f.Add(append(first, "ab"...), append(second, "cd"...))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		l := &link{handle: func(m message) { require.Len(t, m.body, int(m.Size)) }}
		l.ctx, l.end = context.WithCancelCause(t.Context())
		l.end(nil) // so it sends nothing
		if l.take(first) == nil {
			_ = l.take(second)
		}
	})
}
