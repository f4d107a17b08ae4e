package simdev

import (
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/reduce"
)

// goEngine runs kernels through their Go loops.
type goEngine struct{ d *Device }

func (e goEngine) Prepare(*abi.Kernel, launch.Config) error { return e.d.attempt("compile") }
func (e goEngine) NewStream() (launch.Stream, error)        { return &stream{queue: queue{d: e.d}}, nil }
func (e goEngine) Close() error                             { return nil }

type stream struct {
	queue
	fault   error
	carried carried
}

func (s *stream) Stats() launch.Stats { return launch.Stats{} }
func (s *stream) Queue() device.Queue { return &s.queue }

func (s *stream) Run(jobs []launch.Job) (int, error) {
	for i := range jobs {
		if err := s.carried.upload(s.d, &jobs[i]); err != nil {
			return i, err
		}
		if err := s.d.attempt("launch"); err != nil {
			return i, err
		}
		s.run(&jobs[i])
		settle(&jobs[i])
	}
	return len(jobs), nil
}

func (s *stream) run(job *launch.Job) {
	k := job.Kernel
	views := make([]abi.View, len(job.Views))
	for i, v := range job.Views {
		views[i] = abi.View{Data: unsafe.Pointer(&v.Buffer.(*buffer).bytes[0]), Offset: v.Offset, Len: v.Len, Stride: v.Stride}
		if array := &k.Arrays[i]; array.Bins { // the Go loops add to a thread's form, not to a device's
			words := unsafe.Slice((*int64)(views[i].Data), len(v.Buffer.(*buffer).bytes)/8)
			format := array.BinFormat()
			elems := len(words) / format.ElemWords()
			sums := format.ThreadBinsIn(make([]int64, format.WordsForThread(elems)), elems)
			views[i].Data = sums.Data()
			defer sums.Drain(words, 0)
		}
	}
	box := job.Box()
	sets, last := 1, k.Rank-1
	if k.SumsFloats() {
		leaves := footprint.CeilDiv(box.Hi[last], abi.LeafLen) - footprint.FloorDiv(box.Lo[last], abi.LeafLen)
		sets = box.Points() / (box.Hi[last] - box.Lo[last]) * leaves
	}
	out := make([]uint64, sets*len(k.Results))
	scalars := s.carried.scalars(job)
	span := box.Span()
	span.Out = unsafe.SliceData(out)
	frame := &abi.Frame{Views: unsafe.SliceData(views), Scalars: unsafe.Pointer(unsafe.SliceData(scalars))}
	if span.Walk.Reverse = job.Reverse; job.Order == nil {
		k.Go(frame, &span)
	} else {
		reduce.RunInOrder(k, frame, &span, out)
	}
	if span.Fault != 0 && s.fault == nil {
		s.fault = &launch.Fault{Kernel: k, Site: span.Fault - 1}
	}
	for i := 0; i < sets && job.Sink != nil; i++ {
		job.Sink.Add(0, job.FirstLeaf+i, out[i*len(k.Results):])
	}
	s.carried.store(job, out)
	if s.d.Seconds != nil {
		s.spend(s.d.Seconds(k, box.Points()))
	}
}

func (s *stream) Finish() error {
	fault, values := s.fault, s.carried
	s.fault, s.carried = nil, carried{}
	if err := s.Wait(); err != nil {
		return err
	}
	copy(values.host, values.device)
	return fault
}
