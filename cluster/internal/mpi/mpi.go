//go:build mpi

package mpi

/*
#cgo !openmpi,!mpich,!mpicc pkg-config: mpi-c
#cgo openmpi pkg-config: ompi-c
#cgo mpich pkg-config: mpich

// The build cache does not see what pkg-config says, so these tell the builds apart.
#cgo openmpi CFLAGS: -DTK_OPENMPI
#cgo mpich CFLAGS: -DTK_MPICH
#cgo mpicc CFLAGS: -DTK_MPICC
#include "calls.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/troika/troika/internal/runtime/comm"
)

const (
	// maxCount keeps a message's length within MPI's 32-bit counts.
	maxCount = 1 << 30
	// Over TCP, MPI sends eagerBytes at once, but first asks leave for more, which takes two
	// more trips. So messages of up to cutBytes go in parts. Longer ones outlast those trips.
	eagerBytes, cutBytes = 60 << 10, 1 << 20
	// Exchanges of more than startAtOnce bytes are posted before Exchange returns.
	// Smaller ones are not worth a switch of threads before the wait.
	startAtOnce = 32 << 10

	// A rank that waits yields its core for spin, and longer while much data may be
	// moving. Then it takes ever longer naps, and from doze on, or if nothing is
	// awaited yet, it looks once a tick.
	spin = 300 * time.Microsecond
	doze = 20 * time.Millisecond
	tick = time.Millisecond
)

// engine makes every MPI call of the process, from one thread, since a library may
// grant no more than that.
type engine struct {
	calls chan func()

	// Only the engine's thread touches these.
	worlds  int
	stopped bool
	failure error // once set, MPI is never called again
	flights []*flight
	awaited time.Time // when the latest wait should have ended, were its peers ready

	timeout  time.Duration // of a ping
	pings    map[int]*ping // by peer
	lastBeat time.Time
	hosts    []string // by rank
}

var theEngine = sync.OnceValue(func() *engine {
	e := &engine{calls: make(chan func(), 64), pings: map[int]*ping{}}
	go e.serve()
	return e
})

func (e *engine) do(f func() error) error {
	done := make(chan error, 1)
	e.calls <- func() { done <- f() }
	return <-done
}

func (e *engine) serve() {
	runtime.LockOSThread()
	timer := time.NewTimer(tick)
	idle := func(longest time.Duration) {
		timer.Reset(longest)
		select {
		case call := <-e.calls:
			call()
		case <-timer.C:
		}
	}
	for {
		if e.watch(); len(e.calls) > 0 || e.stopped {
			(<-e.calls)()
			continue
		}
		if len(e.flights) == 0 {
			idle(beat)
			continue
		}
		if e.poll(); len(e.flights) == 0 {
			continue
		}
		switch late := time.Since(e.awaited); {
		case late > doze || !slices.ContainsFunc(e.flights, func(f *flight) bool { return f.awaited }):
			idle(tick)
		case late > 0:
			runtime.Gosched()
			C.tk_rest(C.long(1 + late/32))
		default:
			C.tk_rest(0)
		}
	}
}

// poll tells the owner of each exchange that has ended.
func (e *engine) poll() {
	e.flights = slices.DeleteFunc(e.flights, func(f *flight) bool {
		if !e.finished(unsafe.SliceData(f.requests), len(f.requests)) && e.failure == nil {
			return false
		}
		f.done <- e.failure
		return true
	})
}

// finished reports whether n requests have all ended well.
func (e *engine) finished(first *C.tk_request, n int) bool {
	var done C.int
	if e.failure == nil {
		e.failure = check("MPI_Test", C.tk_test(first, C.int(n), &done))
	}
	return e.failure == nil && done != 0
}

func check(call string, code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	var text [C.MPI_MAX_ERROR_STRING]C.char
	var length C.int
	C.MPI_Error_string(code, &text[0], &length)
	return fmt.Errorf("%s: %s", call, C.GoStringN(&text[0], length))
}

// world is a network of all the job's ranks.
type world struct {
	*engine
	c C.tk_world

	// Only the engine's thread touches these.
	closed  bool
	lasting map[uintptr]uintptr // the start of each lasting buffer that MPI has seen, by its end
}

// Connect starts MPI if need be, and returns a new network of all ranks.
func Connect() (comm.Network, error) {
	w := &world{engine: theEngine(), lasting: map[uintptr]uintptr{}}
	c := (*C.tk_world)(C.malloc(C.sizeof_tk_world)) // MPI writes to it until the flight ends
	f := &flight{world: w, requests: make([]C.tk_request, 1), awaited: true, done: make(chan error, 1)}
	if err := w.do(func() error { return w.join(c, f) }); err != nil {
		return nil, err
	}
	if err := <-f.done; err != nil {
		return nil, err
	}
	w.c = *c
	C.free(unsafe.Pointer(c))
	return w, nil
}

func (w *world) join(c *C.tk_world, f *flight) error {
	if w.failure != nil {
		return w.failure
	}
	if w.stopped {
		return errors.New("MPI ended when the last runtime was closed, and cannot start again; keep one open")
	}
	if w.worlds == 0 {
		var err error
		if w.timeout, err = readTimeout(); err != nil {
			return err
		}
		if C.tk_started() != 0 {
			return errors.New("other code in this program has started MPI, and Troika cannot share it")
		}
		if C.tk_library_fits() == 0 {
			return errors.New("mpi.h and the MPI library come from different MPIs; build with one of the tags openmpi, mpich and mpicc beside mpi")
		}
		if w.failure = check("MPI_Init_thread", C.tk_start()); w.failure != nil {
			return w.failure
		}
	}
	w.worlds++
	w.failure = check("MPI_Comm_idup", C.tk_join(c, &f.requests[0]))
	if c.rank > 0 { // all take part, so it is enough that each watches a neighbour
		f.peers = []int{int(c.rank) - 1}
	}
	w.flights, w.awaited = append(w.flights, f), time.Now().Add(spin)
	return nil // poll reports any failure
}

func (w *world) Rank() int { return int(w.c.rank) }
func (w *world) Size() int { return int(w.c.size) }

// Close ends MPI if no other network is open. MPI_Finalize waits for all ranks, which
// after a failure may be waiting for this one. Without it, the launcher ends the job
// when this process exits.
func (w *world) Close() error {
	return w.do(func() error {
		if w.closed {
			return nil
		}
		if w.closed = true; w.failure == nil && slices.ContainsFunc(w.flights, func(f *flight) bool { return f.world == w }) {
			w.failure = errors.New("a runtime was closed while its messages were under way")
		}
		if w.failure != nil {
			return w.failure
		}
		for end, start := range w.lasting { // another world may be given their addresses
			C.tk_forget(C.uintptr_t(start), C.uintptr_t(end))
		}
		c := w.c
		err := check("MPI_Comm_free", C.tk_leave(&c))
		if w.worlds == 1 {
			w.stopped, err = true, errors.Join(err, w.finalize())
		}
		w.worlds--
		return err
	})
}

// flight is one exchange.
type flight struct {
	world    *world
	requests []C.tk_request
	peers    []int
	awaited  bool
	slow     bool // it was under way at the last beat
	done     chan error
}

// Exchange stages Go's memory in some from malloc. Libraries keep a buffer
// registered with the network card until they see it freed, and they cannot see
// what Go's collector does.
func (w *world) Exchange(out, in []comm.Message) func() error {
	all, bytes := slices.Concat(out, in), 0
	for i := range all {
		m := &all[i]
		if bytes += len(m.Data); m.Lasting {
			continue
		}
		if m.Data = unsafe.Slice((*byte)(C.malloc(C.size_t(len(m.Data)))), len(m.Data)); i < len(out) {
			copy(m.Data, out[i].Data)
		}
	}
	f := &flight{world: w, done: make(chan error, 1)}
	if post := func() { w.post(f, all, len(out)) }; bytes > startAtOnce {
		_ = w.do(func() error { post(); return nil })
	} else {
		w.calls <- post
	}
	return func() error {
		w.calls <- func() { f.awaited, w.awaited = true, time.Now().Add(spin+time.Duration(bytes)) }
		if err := <-f.done; err != nil {
			return err // MPI may yet write to the memory, so it is not freed
		}
		for i, m := range all {
			if m.Lasting {
				continue
			}
			if i >= len(out) {
				copy(in[i-len(out)].Data, m.Data)
			}
			C.free(unsafe.Pointer(&m.Data[0]))
		}
		return nil
	}
}

// post starts the messages, of which the first so many are to be sent.
func (w *world) post(f *flight, messages []comm.Message, sends int) {
	if w.closed {
		f.done <- errors.New("the network is closed")
		return
	}
	w.flights = append(w.flights, f) // poll reports any failure
	c := w.c
	for i, m := range messages {
		f.peers = append(f.peers, m.Peer)
		send := C.int(0)
		if i < sends {
			send = 1
		}
		if start := uintptr(unsafe.Pointer(&m.Data[0])); m.Lasting {
			end := start + uintptr(cap(m.Data))
			w.lasting[end] = min(start, cmp.Or(w.lasting[end], start))
		}
		partBytes := maxCount
		if len(m.Data) <= cutBytes {
			partBytes = eagerBytes
		}
		for part := range slices.Chunk(m.Data, partBytes) {
			if w.failure != nil {
				return
			}
			var r C.tk_request
			w.failure = check("posting a message", C.tk_post(&c, send, unsafe.Pointer(&part[0]), C.int(len(part)), C.int(m.Peer), &r))
			f.requests = append(f.requests, r)
		}
	}
}
