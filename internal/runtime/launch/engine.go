package launch

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
)

// View is an abi.View whose elements are in a device buffer.
type View struct {
	Buffer device.Buffer
	Offset int
	Len    [abi.MaxRank]int
	Stride [abi.MaxRank]int
}

// Config holds the tuned constants of a launch. Zero fields take defaults that
// suit the device and the box. No value changes a result.
type Config struct {
	BlockX, BlockY int // threads along the last axis and the one before
	Items          int // points for each thread

	// Fuse is the most time steps that one launch may hold; 1 fuses the jobs of a
	// step, and 0 keeps them apart. Tile is how many cells of a row or plane a fused block works on.
	Fuse, Tile int
}

// Job is one kernel over one box.
type Job struct {
	Kernel  *abi.Kernel
	Config  Config
	Views   []View
	Scalars []uint64
	Lo, Hi  footprint.PerAxis // as in abi.Span, of any size
	Checker int

	// Order is nil unless the points depend on each other. They must then give the result of
	// the plain loop, which takes the axes that have a bit in Reverse downward.
	Order   *footprint.Order
	Reverse int

	// Spent has a bit for each of the first 64 arrays whose contents nothing needs after this job.
	// A fused launch that includes the job need not store them.
	Spent uint64

	// Sink receives the results; if it is nil they are dropped. FirstLeaf is
	// the number of the job's first leaf; the others follow in row-major order.
	Sink      Sink
	FirstLeaf int

	Carry Carry

	// Settle is empty, or has a view for each of Views. The job then adds the sums of each
	// array of bins to the elements of its view here, as abi.BinFormat.Settle does, and clears them.
	Settle []View
}

// Box returns the job's points.
func (j *Job) Box() footprint.Box {
	return footprint.Box{Rank: j.Kernel.Rank, Lo: j.Lo, Hi: j.Hi, Checker: j.Checker, Reverse: j.Reverse}
}

// Spends reports whether an array is marked in Spent.
func (j *Job) Spends(array int) bool { return j.Spent>>array&1 != 0 }

// Sink collects the results of a reduction.
type Sink interface {
	// Add takes one word for each result: the join of the 1<<level leaves that
	// start at leaf, a multiple of that count. The tree joins leaves 2k and
	// 2k+1, then neighbouring pairs, and so on. A kernel that is not Ordered
	// may report any groups of its points, with level and leaf 0.
	Add(level, leaf int, words []uint64)
}

// Fault is the error of a kernel that faulted on a device.
type Fault struct {
	Kernel *abi.Kernel
	Site   int
}

func (f *Fault) Error() string {
	s := f.Kernel.Sites[f.Site]
	return "kernel " + f.Kernel.Name + ": " + s.Pos + ": " + s.What
}

// Engine runs generated kernels on one device. It is safe for concurrent use.
type Engine interface {
	// Prepare compiles what jobs of this kernel and configuration need, and
	// blocks until that is done. The outcome is remembered. The error says why
	// the device cannot run the kernel, or cannot give its bits.
	Prepare(k *abi.Kernel, c Config) error
	// NewStream returns a stream on a queue of its own.
	NewStream() (Stream, error)
	Close() error
}

// Stream runs jobs in order, for one goroutine at a time.
type Stream interface {
	// Queue is where the jobs go, so copies put there are ordered with them.
	Queue() device.Queue
	// Run queues prepared jobs and returns how many it queued. A job that fails
	// without device.ErrLost has changed no array. Run keeps no Job.
	Run(jobs []Job) (int, error)
	// Finish waits for the queue, fills the sinks and carried values, and returns the first *Fault.
	Finish() error
	Stats() Stats
	Close() error
}

// Stats counts a stream's jobs since it was made.
type Stats struct {
	Jobs     int // queued in all
	Fused    int // of those, in a launch with other jobs
	Waiting  int // run apart only because their fused program was still compiling
	Replayed int // queued as part of a recorded graph
}

// Settler is an Engine that compiles in the background, as that of [New] does.
type Settler interface {
	// Settle waits for the compiles under way and returns why any fused program
	// could not be built. Such a failure costs only speed.
	Settle() error
}
