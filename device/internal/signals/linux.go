//go:build linux && (amd64 || arm64)

package signals

import (
	"sync"
	"syscall"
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
	}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		guards--
		restore()
	}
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
			now.flags |= onStack
			sigaction(sig, &now, nil)
		default:
			sigaction(sig, &saved[sig], nil)
		}
	}
}

func sigaction(sig int, set, old *action) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(set.mask), 0, 0)
}
