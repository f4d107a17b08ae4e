package device

import (
	"errors"
	"strconv"
	"unsafe"
)

// Kind names a back end.
type Kind string

// The back ends, as TROIKA_DEVICES spells them.
const (
	CPU    Kind = "cpu"
	CUDA   Kind = "cuda"
	OpenCL Kind = "opencl"
)

// Errors that drivers wrap.
var (
	// ErrNoMemory is a failed allocation. The device still works.
	ErrNoMemory = errors.New("out of device memory")
	// ErrLost means that the device, and all that it held, is gone.
	ErrLost = errors.New("device lost")
)

// Info describes a device.
type Info struct {
	Kind   Kind
	Index  int    // among the devices of its kind
	Name   string // the maker's name for it
	Driver string // driver and compiler versions
	UUID   string // equal for one GPU seen through two drivers; "" if unknown

	HostCPU bool // an OpenCL device that is this machine's processor

	Memory    int // bytes
	MaxBuffer int // bytes in one allocation
	Units     int // multiprocessors or compute units
	MaxBlock  int // threads in a block
	Shared    int // bytes of shared memory for a block

	// The peaks that its maker states, in a second: bytes to and from its memory, and additions
	// or multiplications. They are 0 if the driver does not say.
	Bandwidth, Flops32, Flops64 float64

	Float64   bool // IEEE doubles
	Float32   bool // floats with subnormals
	DivSqrt32 bool // correctly rounded float32 divide and square root
	Atomics64 bool // 64-bit adds that are atomic across blocks

	// ScopedAtomics says that an OpenCL device has them as atomic_fetch_add_explicit
	// with memory_scope_device. Source that names that scope is compiled as OpenCL C 2.0
	// or 3.0. Elsewhere they are atom_add.
	ScopedAtomics bool
}

// ID is the device's name in TROIKA_DEVICES and in reports, such as "cuda:0".
func (i Info) ID() string {
	if i.Kind == CPU {
		return string(CPU)
	}
	return string(i.Kind) + ":" + strconv.Itoa(i.Index)
}

// Found is a device that a driver has listed and not yet opened.
type Found struct {
	Info Info
	Open func() (Device, error)
}

// Device is an open accelerator. Its methods are safe for concurrent use.
type Device interface {
	Info() Info
	// Alloc returns memory with undefined contents.
	Alloc(bytes int) (Buffer, error)
	// Compile builds source in the device's own dialect, with every float
	// operation rounded as written. It blocks, and uses the binary cache.
	Compile(source string) (Program, error)
	NewQueue() (Queue, error)
	// Close releases the device once its queues, programs and buffers are freed.
	Close() error
}

// Buffer is device memory.
type Buffer interface {
	// Free releases the memory, which no queued work may still use.
	Free() error
}

// Program is compiled source.
type Program interface {
	// Function finds a kernel. The result is safe for concurrent launches.
	Function(name string) (Function, error)
	Free() error
}

// Function is an entry point of a Program.
type Function interface {
	// MaxBlock is the most threads that a block of this function can have.
	MaxBlock() int
}

// Rect is the shape of a copy: Rows runs of Width bytes. All fields but Rows
// are in bytes; a pitch is the distance between runs.
type Rect struct {
	Width, Rows         int
	SrcOffset, SrcPitch int
	DstOffset, DstPitch int
}

// Arg is a kernel argument: a Buffer, or else the bytes of a value.
type Arg struct {
	Buffer Buffer
	Value  []byte
	// ReadOnly promises that the kernel does not write the buffer through this argument,
	// so that other queues need not wait to read it.
	ReadOnly bool
}

// Launch is one kernel launch. Axis 0 of Grid and Block is x, the fastest.
type Launch struct {
	Function    Function
	Grid, Block [3]int // blocks, and threads in each
	Args        []Arg
}

// Queue runs work in the order given. One goroutine uses it at a time, though
// not always the same one. A method that fails without ErrLost has queued
// nothing that changes device memory beyond its own destination.
//
// Several queues may use one buffer at once, if none writes bytes that another
// uses. Where the API does not allow that, the driver makes them take turns.
type Queue interface {
	// Upload queues a copy to the device. The host memory has been read when
	// it returns.
	Upload(dst Buffer, src unsafe.Pointer, r Rect) error
	// Download queues a copy to the host, complete when Wait next returns. The
	// queue keeps dst alive until then.
	Download(dst unsafe.Pointer, src Buffer, r Rect) error
	// Copy queues a copy between two buffers of this device.
	Copy(dst, src Buffer, r Rect) error
	// Zero queues the clearing of a range of bytes.
	Zero(dst Buffer, offset, bytes int) error
	// Launch queues a kernel. It has copied the arguments when it returns.
	Launch(l *Launch) error
	// Wait blocks until the queue is empty.
	Wait() error
	Close() error
}

// Peer is a Queue that may be able to copy from another device without the host.
// Nobody else may use the other device's queue during either method.
type Peer interface {
	// Reach makes such copies possible. Its error wraps errors.ErrUnsupported if
	// the driver has none between these two devices.
	Reach(from Queue) error
	// CopyFrom queues copies from a buffer of a device that has been reached. They
	// take their place in the order of both queues.
	CopyFrom(from Queue, dst, src Buffer, rects []Rect) error
}

// Recorder is a Queue that can replay a list of launches faster than it can
// queue them one by one.
type Recorder interface {
	Record(launches []Launch) (Graph, error)
	Replay(g Graph) error
}

// Graph is a recorded list of launches.
type Graph interface {
	Free() error
}
