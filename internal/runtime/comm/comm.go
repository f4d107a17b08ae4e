// Package comm is the one interface that data crosses between the ranks of a
// cluster, and the collective operations that are built on it.
package comm

import "unsafe"

// Message is bytes to send to a rank, or room for those that come from it.
type Message struct {
	Peer int
	Data []byte
	// Lasting says that Data is outside Go's heap, and stays mapped until the
	// network is closed, so that a network card may be given its address. Closing
	// may clear it, up to its capacity.
	Lasting bool
}

// Network joins ranks, which are numbered from 0.
type Network interface {
	Rank() int
	Size() int

	// Exchange starts to send and receive messages, none of them empty. Those from
	// one rank to another are matched in order, and both ends give the same
	// length. The data belongs to the network until wait, which is called once,
	// returns. Goroutines may exchange at the same time.
	Exchange(out, in []Message) (wait func() error)

	Close() error
}

// Bytes returns the memory of words. All ranks have one byte order.
func Bytes[T int64 | uint64](words []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// Send sends one message, and waits.
func Send(n Network, to int, data []byte) error {
	return n.Exchange([]Message{{Peer: to, Data: data}}, nil)()
}

// Receive waits for one message.
func Receive(n Network, from int, data []byte) error {
	return n.Exchange(nil, []Message{{Peer: from, Data: data}})()
}

// AppendText appends a string to words.
func AppendText(words []uint64, text string) []uint64 {
	at := len(words) + 1
	words = append(append(words, uint64(len(text))), make([]uint64, (len(text)+7)/8)...)
	copy(Bytes(words[at:]), text)
	return words
}

// Text returns the string at the start of words, and the words after it.
func Text(words []uint64) (string, []uint64) {
	return string(Bytes(words[1:])[:words[0]]), words[1+(words[0]+7)/8:]
}
