package remote

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// Silence is counted in ticks, so a process that was itself frozen does not blame its peer.
const (
	tick        = 500 * time.Millisecond
	beatTicks   = 2 // with nothing sent, after which a beat is
	silentTicks = 7 // with nothing heard, after which the peer is taken for lost
	retryEvery  = 200 * time.Millisecond
)

// NATS limits a message, to 1 MiB by default, and drops a client that falls behind. So a large
// body goes in pieces, with only a window of them on their way. Small messages pass between them.
const (
	pieceSize = 128 << 10
	window    = 8
	nonceSize = 12
)

var (
	errSilent       = fmt.Errorf("nothing was heard from it for %v", (silentTicks-1)*tick)
	errAbsent       = errors.New("it is no longer connected")
	errDisconnected = errors.New("the connection was lost")
)

// link is a conversation between a coordinator and one machine, on two NATS subjects.
//
// NATS delivers a message at most once. Nothing is sent again: the pieces are numbered,
// and a gap ends the link, as do silence and any error. The scheduler then deals the
// machine's chunks again, and the machine starts another link, with other keys.
type link struct {
	ctx context.Context // its cause says why the link ended
	end context.CancelCauseFunc

	conn         *nats.Conn
	in, out      direction
	subscription *nats.Subscription
	piece        int

	sending     sync.Mutex
	sent        uint64
	largeTurn   chan struct{} // holds a token while a large message is being sent
	unconfirmed chan struct{} // holds one for each piece that is on its way

	sinceSent, sinceHeard atomic.Int32 // in ticks

	// Only receive uses these.
	handle   func(message)
	received uint64
	partial  []byte
	began    time.Time
}

// newLink returns a link that is ready to start. The last two arguments name its directions.
func newLink(conn *nats.Conn, shared exporter, salt []byte, in, out string) (*link, error) {
	l := &link{conn: conn, largeTurn: make(chan struct{}, 1), unconfirmed: make(chan struct{}, window)}
	var inErr, outErr error
	l.in, inErr = newDirection(shared, salt, in)
	l.out, outErr = newDirection(shared, salt, out)
	const overhead = 128 // the nonce, the header and the seal
	l.piece = int(min(pieceSize, max(conn.MaxPayload()-overhead, overhead)))
	l.ctx, l.end = context.WithCancelCause(context.Background())
	return l, errors.Join(inErr, outErr)
}

// start passes each message to handle, which must not block, until the link ends.
func (l *link) start(handle func(message)) {
	l.handle = handle
	var err error
	if l.subscription, err = l.conn.Subscribe(l.in.subject, l.receive); err != nil {
		l.end(err)
	}
	// A beat may block on a full connection, so silence has a goroutine of its own.
	go l.whenQuiet(&l.sinceSent, beatTicks, func() { l.post(header{Op: opBeat}, nil) })
	go l.whenQuiet(&l.sinceHeard, silentTicks, func() { l.end(errSilent) })
}

func (l *link) whenQuiet(count *atomic.Int32, ticks int32, act func()) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
			if count.Add(1) >= ticks {
				act()
			}
		}
	}
}

// close tells the peer why the link has ended.
func (l *link) close() {
	e := l.ending()
	reason := []byte(e.reason[:min(len(e.reason), l.piece)])
	l.publish(header{Op: e.op, Size: uint32(len(reason))}, reason)
	_ = l.subscription.Unsubscribe() // the connection may be gone
}

// ending says how the link has ended.
func (l *link) ending() *ending {
	cause := context.Cause(l.ctx)
	if e, ok := errors.AsType[*ending](cause); ok {
		return e
	}
	return &ending{opDrop, cause.Error()}
}

// send sends a message of any size. It gives up if ctx or the link ends.
func (l *link) send(ctx context.Context, h header, body []byte) {
	h.Size = uint32(len(body))
	if len(body) <= l.piece {
		l.post(h, body)
		return
	}
	if !l.acquire(ctx, l.largeTurn) {
		return
	}
	defer func() { <-l.largeTurn }()
	for at := 0; at < len(body) && l.acquire(ctx, l.unconfirmed); at += l.piece {
		h.Offset = uint32(at)
		l.post(h, body[at:min(at+l.piece, len(body))])
	}
}

func (l *link) acquire(ctx context.Context, tokens chan struct{}) bool {
	select {
	case tokens <- struct{}{}:
		return true
	case <-ctx.Done():
	case <-l.ctx.Done():
	}
	return false
}

// post sends one piece, unless the link has ended.
func (l *link) post(h header, piece []byte) {
	if l.ctx.Err() == nil {
		l.publish(h, piece)
	}
}

func (l *link) publish(h header, piece []byte) {
	data := make([]byte, nonceSize, nonceSize+headerSize+len(piece)+l.out.cipher.Overhead())
	data, _ = binary.Append(data, binary.LittleEndian, &h) // its size is fixed
	data = append(data, piece...)
	nonce, plain := data[:nonceSize], data[nonceSize:]

	l.sending.Lock()
	defer l.sending.Unlock()
	binary.LittleEndian.PutUint64(nonce, l.sent)
	l.sent++
	l.sinceSent.Store(0)
	sealed := l.out.cipher.Seal(plain[:0], nonce, plain, nil)
	// With a subject for replies, the server says at once if the peer is not connected.
	switch err := l.conn.PublishRequest(l.out.subject, l.in.subject, data[:nonceSize+len(sealed)]); {
	case errors.Is(err, nats.ErrReconnectBufExceeded): // there is no such buffer
		l.end(errDisconnected)
	case err != nil:
		l.end(fmt.Errorf("%w: %w", errDisconnected, err))
	}
}

func (l *link) receive(msg *nats.Msg) {
	if len(msg.Data) == 0 && msg.Header.Get("Status") == "503" {
		l.end(errAbsent)
	}
	if l.ctx.Err() != nil || len(msg.Data) < nonceSize {
		return
	}
	nonce, sealed := msg.Data[:nonceSize], msg.Data[nonceSize:]
	number := binary.LittleEndian.Uint64(nonce)
	plain, err := l.in.cipher.Open(sealed[:0], nonce, sealed, nil)
	if err != nil || number < l.received {
		return // it is not the peer's, or is repeated
	}
	if number > l.received {
		l.end(errors.New("a message was lost"))
		return
	}
	l.received++
	l.sinceHeard.Store(0)
	if err := l.take(plain); err != nil {
		l.end(fmt.Errorf("a message is malformed: %w", err))
	}
}

// take takes in the next piece.
func (l *link) take(piece []byte) error {
	var m message
	n, err := binary.Decode(piece, binary.LittleEndian, &m.header)
	if err != nil {
		return err
	}
	if m.body = piece[n:]; len(m.body) != int(m.Size) {
		if whole, err := l.assemble(&m); !whole {
			return err
		}
	}
	switch m.Op {
	case opBeat:
	case opAck:
		select {
		case <-l.unconfirmed:
		default:
		}
	case opLeave, opDrop, opRefuse:
		l.end(&ending{m.Op, string(m.body)})
	default:
		l.handle(m)
	}
	return nil
}

// assemble adds a piece to the large message in hand. After the last, it gives m the whole body.
func (l *link) assemble(m *message) (whole bool, err error) {
	if m.Size > MaxSize {
		return false, fmt.Errorf("it has %d bytes, and the limit is %d MiB", m.Size, MaxSize>>20)
	}
	if m.Offset == 0 { // the sender may have given up on the one before
		l.partial, l.began = make([]byte, 0, m.Size), time.Now()
	}
	if int(m.Offset) != len(l.partial) || int(m.Size) != cap(l.partial) || len(l.partial)+len(m.body) > int(m.Size) {
		return false, errors.New("its pieces do not fit together")
	}
	l.post(header{Op: opAck}, nil)
	if l.partial = append(l.partial, m.body...); len(l.partial) < int(m.Size) {
		return false, nil
	}
	m.body, m.transit, l.partial = l.partial, time.Since(l.began), nil
	return true, nil
}
