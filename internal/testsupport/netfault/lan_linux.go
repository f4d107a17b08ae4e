package netfault

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Device is the name of the interface that joins each host to a LAN.
const Device = "lan0"

// Packets are as large as those that a network card's offloads let a kernel handle.
const mtu = 65000

// LAN is hosts made of namespaces, each with its own name, network and processes. Their packets
// pass through TUN devices and this process, which delays them, since not every kernel has netem.
// They reach nothing but each other, and vanish with this process. Making them needs root.
type LAN struct {
	hosts      []*host
	delay      time.Duration
	closed     atomic.Bool
	forwarding sync.WaitGroup
}

type host struct {
	first *exec.Cmd // when this process ends, so do all the host's others
	stdin io.Closer
	tun   int
	cut   sync.Map // the hosts that it cannot reach
}

// NewLAN starts so many hosts, and delays each packet between them.
func NewLAN(hosts int, delay time.Duration) (*LAN, error) {
	l := &LAN{delay: delay}
	for i := range hosts {
		if err := l.addHost(i); err != nil {
			l.Close()
			return nil, fmt.Errorf("making a host of namespaces: %w", err)
		}
	}
	l.forwarding.Go(l.forward)
	return l, nil
}

func (l *LAN) addHost(i int) (err error) {
	const setUp = `mount -t proc proc /proc && hostname "$0" && echo && exec cat`
	h := &host{first: exec.Command("sh", "-c", setUp, l.Name(i)), tun: -1}
	h.first.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWPID, Unshareflags: unix.CLONE_NEWNS,
	}
	if h.stdin, err = h.first.StdinPipe(); err != nil {
		return err
	}
	ready, err := h.first.StdoutPipe()
	if err != nil {
		return err
	}
	if err := h.first.Start(); err != nil {
		return err
	}
	l.hosts = append(l.hosts, h)
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("%q failed", setUp)
	}
	if err := inNetworkOf(l.Pid(i), h.openTUN); err != nil {
		return err
	}
	return IP(l.Pid(i), "link set lo up", fmt.Sprintf("address add %s/24 dev %s", l.Address(i), Device), fmt.Sprintf("link set %s mtu %d up", Device, mtu))
}

// inNetworkOf calls f on a thread that is in a process's network namespace.
func inNetworkOf(pid int, f func() error) error {
	enter := func(namespace *os.File) error { return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET) }
	ours, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer ours.Close()
	theirs, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return err
	}
	defer theirs.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := enter(theirs); err != nil {
		return err
	}
	return errors.Join(f(), enter(ours))
}

func (h *host) openTUN() error {
	request, err := unix.NewIfreq(Device)
	if err != nil {
		return err
	}
	if h.tun, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("/dev/net/tun: %w", err)
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	return unix.IoctlIfreq(h.tun, unix.TUNSETIFF, request)
}

// Name returns the name of a host. They are numbered from 0.
func (l *LAN) Name(host int) string { return fmt.Sprint("host", host) }

// Address returns a host's IP address.
func (l *LAN) Address(host int) string { return fmt.Sprint("10.0.0.", host+1) }

// Pid returns a process whose namespaces are a host's, for nsenter.
func (l *LAN) Pid(host int) int { return l.hosts[host].first.Process.Pid }

// Cut has the packets between two hosts vanish. No program is told.
func (l *LAN) Cut(a, b int) {
	l.hosts[a].cut.Store(l.hosts[b], true)
	l.hosts[b].cut.Store(l.hosts[a], true)
}

// Close kills whatever runs on the hosts, and removes them.
func (l *LAN) Close() {
	l.closed.Store(true)
	l.forwarding.Wait()
	for _, h := range l.hosts {
		_, _, _ = unix.Close(h.tun), h.stdin.Close(), h.first.Wait() // nothing is lost if these fail
	}
}

// datagram is an IP packet on its way.
type datagram struct {
	data []byte
	to   *host
	due  time.Time
}

// forward passes packets on until the LAN is closed. Go's timers are too coarse for it.
func (l *LAN) forward() {
	// Busy hosts must not lengthen the delay, so the thread goes first, where that is allowed.
	runtime.LockOSThread() // for good, so that the priority ends with it
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0)
	var devices []unix.PollFd
	for _, h := range l.hosts {
		devices = append(devices, unix.PollFd{Fd: int32(h.tun), Events: unix.POLLIN})
	}
	var queue []datagram
	for buffer := make([]byte, mtu); !l.closed.Load(); {
		wait := 50 * time.Millisecond
		if len(queue) > 0 {
			wait = max(time.Until(queue[0].due), 0)
		}
		_, _ = unix.Ppoll(devices, new(unix.NsecToTimespec(int64(wait))), nil) // a signal only ends the wait early
		for _, from := range l.hosts {
			n, err := unix.Read(from.tun, buffer)
			if err != nil {
				continue
			}
			to := l.destination(buffer[:n])
			if _, cut := from.cut.Load(to); to != nil && !cut {
				queue = append(queue, datagram{append([]byte(nil), buffer[:n]...), to, time.Now().Add(l.delay)})
			}
		}
		for ; len(queue) > 0 && time.Until(queue[0].due) <= 0; queue = queue[1:] {
			_, _ = unix.Write(queue[0].to.tun, queue[0].data) // a network may lose packets
		}
	}
}

// destination returns the host that an IPv4 packet is for, or nil.
func (l *LAN) destination(packet []byte) *host {
	const headerLength = 20 // it ends with the address
	if len(packet) < headerLength || packet[0]>>4 != 4 {
		return nil
	}
	if i := int(packet[headerLength-1]) - 1; i >= 0 && i < len(l.hosts) {
		return l.hosts[i]
	}
	return nil
}
