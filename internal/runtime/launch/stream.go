package launch

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/troika/troika/device"
)

// stream turns jobs into ops and queues them.
type stream struct {
	engine *engine
	queue  device.Queue
	stats  Stats
	screening

	// Work is ordered, so one buffer of each kind serves every job.
	fault                              device.Buffer
	nodes, out, spill, snapshot, terms scratch
	buffers                            []device.Buffer // all that were ever reserved

	plans   fusionPlans
	batches []*batch       // most recently used first
	retired []device.Graph // dropped from batches, and perhaps still running

	// What Finish has to do.
	mayFault    bool
	faultWord   uint32
	deliveries  []delivery
	carried     carried
	lostResults error // a failure after a job had changed its arrays
}

// op is the device work for one job, or for several that are fused.
type op struct {
	jobs    int
	faults  bool
	waiting bool // it would be fused if the program were ready

	copies []bufferCopy   // come first
	spill  []byte         // the struct of arguments, if it goes in a buffer
	save   *device.Launch // saves halos for the launch
	launch device.Launch
	sweep  *sweep         // repeats the launch, if the points depend on each other
	gather *gather        // joins the results for a sink
	store  *device.Launch // or else for later jobs

	settles []device.Launch // come last, and add the sums of bins to their arrays
}

type bufferCopy struct {
	dst, src device.Buffer
	rect     device.Rect
}

// scratch is a buffer that grows.
type scratch struct {
	buffer device.Buffer
	bytes  int
}

func (e *engine) NewStream() (Stream, error) {
	s, err := e.newStream()
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (e *engine) newStream() (*stream, error) {
	queue, err := e.dev.NewQueue()
	if err != nil {
		return nil, err
	}
	s := &stream{engine: e, queue: queue}
	if s.fault, err = s.reserve(new(scratch), ValueBytes*MaxValues); err == nil {
		err = queue.Zero(s.fault, 0, 8)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// reserve returns a buffer of at least the given size. One that is outgrown
// lasts until Close, since queued work and kept batches may name it.
func (s *stream) reserve(b *scratch, bytes int) (device.Buffer, error) {
	if bytes > b.bytes {
		bytes = max(bytes, 2*b.bytes)
		buffer, err := s.engine.dev.Alloc(bytes)
		if err != nil {
			return nil, err
		}
		*b = scratch{buffer, bytes}
		s.buffers = append(s.buffers, buffer)
	}
	return b.buffer, nil
}

// begin gives an op its launch, with the two arguments that all kernels share.
func (s *stream) begin(o *op, f device.Function, blocks, threads int, a args, spill bool) error {
	first := device.Arg{Value: a}
	if spill {
		buffer, err := s.reserve(&s.spill, len(a))
		if err != nil {
			return err
		}
		o.spill, first = a, device.Arg{Buffer: buffer}
	}
	o.launch = linear(f, blocks, threads)
	o.launch.Args = append(make([]device.Arg, 0, 8), first, device.Arg{Buffer: s.fault})
	return nil
}

// pass adds an argument to the op's launch.
func (o *op) pass(b device.Buffer) {
	o.launch.Args = append(o.launch.Args, device.Arg{Buffer: b})
}

func linear(f device.Function, blocks, threads int) device.Launch {
	return device.Launch{Function: f, Grid: [3]int{blocks, 1, 1}, Block: [3]int{threads, 1, 1}}
}

// firstBytes is the shape of a copy of a buffer's first bytes.
func firstBytes(bytes int) device.Rect {
	return device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes}
}

func (s *stream) Queue() device.Queue { return s.queue }

func (s *stream) Stats() Stats { return s.stats }

func (s *stream) Run(jobs []Job) (int, error) {
	if err := s.uploadValues(jobs); err != nil {
		return 0, err
	}
	before := s.stats.Jobs
	for len(jobs) > 0 {
		n := min(len(jobs), maxBatch)
		if err := s.runBatch(jobs[:n]); err != nil {
			return s.stats.Jobs - before, err
		}
		jobs = jobs[n:]
	}
	return s.stats.Jobs - before, nil
}

// start queues an op, whose last job is j.
func (s *stream) start(o *op, j *Job) error {
	for _, c := range o.copies {
		if err := s.queue.Copy(c.dst, c.src, c.rect); err != nil {
			return err
		}
	}
	if o.spill != nil {
		if err := s.queue.Upload(o.launch.Args[0].Buffer, unsafe.Pointer(&o.spill[0]), firstBytes(len(o.spill))); err != nil {
			return err
		}
	}
	if err := s.launchPoints(o, j); err != nil {
		return err
	}
	err := s.joinResults(o, j)
	if err == nil {
		err = s.settleSums(o)
	}
	if err != nil {
		if o.jobs == 1 && o.settles == nil && !writes(j.Kernel) || errors.Is(err, device.ErrLost) {
			return err
		}
		// The job cannot be run again, so Run must count it.
		s.lostResults = errors.Join(s.lostResults, fmt.Errorf("kernel %s ran, but its results were lost: %w", j.Kernel.Name, err))
	}
	s.queued(o)
	return nil
}

// launchPoints queues the launches that run an op's points.
func (s *stream) launchPoints(o *op, j *Job) error {
	if o.sweep != nil {
		return s.startSweep(o, j)
	}
	for _, l := range [...]*device.Launch{o.save, &o.launch} {
		if l != nil && l.Function != nil {
			if err := s.queue.Launch(l); err != nil {
				return err
			}
		}
	}
	return nil
}

// joinResults queues the second launch of a reduction, if its results are wanted.
func (s *stream) joinResults(o *op, j *Job) error {
	switch {
	case o.store != nil:
		return s.queue.Launch(o.store)
	case o.gather != nil && j.Sink != nil:
		return s.collect(o.gather, j.Sink)
	}
	return nil
}

func (s *stream) queued(o *op) {
	s.mayFault = s.mayFault || o.faults
	s.stats.Jobs += o.jobs
	if o.jobs > 1 {
		s.stats.Fused += o.jobs
	}
	if o.waiting {
		s.stats.Waiting += o.jobs
	}
}

func (s *stream) Finish() error {
	err, deliveries := s.lostResults, s.deliveries
	s.lostResults, s.deliveries, s.faultWord = nil, deliveries[:0], 0
	defer clear(deliveries)

	if s.mayFault {
		err = errors.Join(err, s.queue.Download(unsafe.Pointer(&s.faultWord), s.fault, firstBytes(4)))
	}
	values, failure := s.downloadValues()
	if err = errors.Join(err, failure, s.wait()); err != nil {
		return err
	}
	copy(values, s.carried.returned)
	s.mayFault = false
	for _, d := range deliveries {
		d.deliver()
	}
	if s.faultWord == 0 {
		return nil
	}
	fault := s.engine.fault(int(s.faultWord))
	if err := s.queue.Zero(s.fault, 0, 4); err != nil {
		return errors.Join(fault, err)
	}
	return fault
}

// wait empties the queue, after which retired graphs can go.
func (s *stream) wait() error {
	err := s.queue.Wait()
	for _, g := range s.retired {
		err = errors.Join(err, g.Free())
	}
	s.retired = nil
	return err
}

func (s *stream) Close() error {
	if s.queue == nil {
		return nil
	}
	for _, b := range s.batches {
		s.retire(b)
	}
	errs := []error{s.wait(), s.queue.Close()}
	for _, b := range s.buffers {
		errs = append(errs, b.Free())
	}
	*s = stream{stats: s.stats}
	return errors.Join(errs...)
}
