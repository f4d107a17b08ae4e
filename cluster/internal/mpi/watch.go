//go:build mpi

package mpi

// #include "calls.h"
import "C"

import (
	"fmt"
	"os"
	"time"
)

// MPI waits for ever on a rank whose host or link has failed. So a rank that is kept waiting
// pings the ranks that it waits for, and their engines answer however busy their programs are.

const (
	timeoutVariable            = "TROIKA_CLUSTER_TIMEOUT"
	defaultTimeout, minTimeout = time.Minute, 4 * beat

	// An engine sends and answers pings once a beat. Silence is counted in beats and not by the
	// clock, so a job that is suspended as a whole can go on.
	beat = 500 * time.Millisecond
)

// ping is one that has not been answered.
type ping struct {
	request C.tk_request
	age     time.Duration
}

// readTimeout returns how long a ping may go unanswered, or 0 for no limit.
func readTimeout() (time.Duration, error) {
	text := os.Getenv(timeoutVariable)
	switch text {
	case "":
		return defaultTimeout, nil
	case "off":
		return 0, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < minTimeout {
		return 0, fmt.Errorf("%s=%q: give a duration of at least %v, such as 90s, or off", timeoutVariable, text, minTimeout)
	}
	return timeout, nil
}

// watch does a beat's work, if one is due.
func (e *engine) watch() {
	if e.worlds == 0 || e.failure != nil || time.Since(e.lastBeat) < beat {
		return
	}
	e.lastBeat = time.Now()
	e.exchangePings()
	for peer, p := range e.pings {
		if p.age += beat; p.age >= e.timeout && e.failure == nil {
			e.failure = e.silence(peer)
		}
	}
	for _, f := range e.flights {
		if f.slow && e.timeout > 0 {
			e.ping(f.peers)
		}
		f.slow = true
	}
}

func (e *engine) ping(peers []int) {
	for _, peer := range peers {
		if e.pings[peer] == nil && e.failure == nil {
			e.pings[peer] = &ping{}
			e.failure = check("MPI_Issend", C.tk_ping(C.int(peer), &e.pings[peer].request))
		}
	}
}

// exchangePings answers other ranks' pings, and forgets those that they have answered.
func (e *engine) exchangePings() {
	e.failure = check("answering a ping", C.tk_answer())
	for peer, p := range e.pings {
		if e.finished(&p.request, 1) {
			delete(e.pings, peer)
		}
	}
}

func (e *engine) silence(peer int) error {
	who := fmt.Sprint("rank ", peer)
	if peer < len(e.hosts) && e.hosts[peer] != "" {
		who += " on " + e.hosts[peer]
	}
	return fmt.Errorf("%s has not answered for %v, so it is stopped or cannot be reached; %s sets that limit", who, e.timeout, timeoutVariable)
}

// NameHosts gives each rank's host, for errors.
func (e *engine) NameHosts(hosts []string) { e.calls <- func() { e.hosts = hosts } }

// finalize ends MPI, which must have no message under way. So a rank enters a barrier once its
// own pings are answered, and goes on answering until all have entered.
func (e *engine) finalize() error {
	for len(e.pings) > 0 && e.failure == nil {
		e.exchangePings()
		e.watch()
		C.tk_rest(C.long(tick))
	}
	var barrier C.tk_request
	if e.failure == nil {
		e.failure = check("MPI_Ibarrier", C.tk_barrier(&barrier))
	}
	for !e.finished(&barrier, 1) && e.failure == nil {
		e.exchangePings()
		C.tk_rest(C.long(tick))
	}
	if e.failure != nil {
		return e.failure
	}
	return check("MPI_Finalize", C.MPI_Finalize())
}
