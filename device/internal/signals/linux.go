//go:build linux && (amd64 || arm64)

package signals

import (
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// action is the kernel's struct sigaction.
type action struct {
	handler, flags, restorer, mask uint64
}

const (
	ignore  = 1 // SIG_IGN; SIG_DFL is 0
	onStack = 0x08000000
)

var (
	mu     sync.Mutex
	guards int
	spell  int // counts the times that guards has left 0
	saved  [32]action
)

// Guard notes the handlers in place, and done puts them back. Guards may
// overlap, and done may be called from any goroutine, once.
func Guard() (done func()) {
	mu.Lock()
	defer mu.Unlock()
	if guards++; guards == 1 {
		for sig := 1; sig < len(saved); sig++ {
			sigaction(sig, nil, &saved[sig])
		}
		spell++
		watch(spell)
	}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		guards--
		restore()
	}
}

// watch restores the handlers often during one spell of guarding. A build takes
// a second, and a signal that reaches LLVM meanwhile makes it delete its files.
func watch(during int) {
	time.AfterFunc(time.Millisecond, func() {
		mu.Lock()
		defer mu.Unlock()
		if guards > 0 && spell == during {
			restore()
			watch(during)
		}
	})
}

func restore() {
	goHandler := saved[syscall.SIGURG].handler // no driver wants this signal
	for sig := 1; sig < len(saved); sig++ {
		var now action
		sigaction(sig, nil, &now)
		switch {
		case now == saved[sig]:
		case now.handler <= ignore || now.handler == goHandler:
			saved[sig] = now // os/signal changed it meanwhile
		case sig == int(syscall.SIGFPE):
			// PoCL needs this one, for a kernel must not trap when it divides
			// by zero. Go does not: it tests the divisor.
			if now.flags&onStack == 0 {
				now.flags |= onStack
				sigaction(sig, &now, nil)
			}
		default:
			sigaction(sig, &saved[sig], nil)
		}
	}
}

func sigaction(sig int, set, old *action) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(set.mask), 0, 0)
}
