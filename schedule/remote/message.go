package remote

import (
	"encoding/binary"
	"time"
)

// protocol changes whenever the messages do. The hello, the header and the offer must
// not, or another version could not be refused by name.
const protocol = 1

// op says what a message is.
type op uint16

const (
	// Either side sends these, and the link handles them.
	opBeat   op = iota // nothing else has been sent for a while
	opAck              // a piece of a large message has arrived
	opLeave            // the sender is ending the link, as it was told to; the body says why
	opDrop             // it has given up on the link
	opRefuse           // the coordinator will never accept this machine

	opOffer  // from the machine, first: the body is an offer, in JSON
	opAccept // from the coordinator: the body is the machine's name there
	opJob    // the body is the job with the number Job
	opForget // that job has ended
	opRun    // Worker is to run tasks Lo to Hi of it, as the chunk with the number Chunk
	opStop   // that chunk is no longer wanted
	opResult // from the machine, for every opRun: the body is a wire.Outcome
)

// header starts each piece of a message.
type header struct {
	Op           op
	Worker       uint16
	Offset, Size uint32 // of this piece in the body; of the body
	Job, Chunk   uint64
	Lo, Hi       uint64
	Work, Held   time.Duration // that the chunk ran for; from its arrival to its result's departure
}

var headerSize = binary.Size(header{})

type message struct {
	header
	body    []byte
	transit time.Duration // from its first piece to its last
}

// job is what all the chunks of a job share.
type job struct {
	Kind  string
	Input any
}

// ending is why a link ended, when one side chose that.
type ending struct {
	op     op
	reason string
}

func (e *ending) Error() string { return e.reason }
