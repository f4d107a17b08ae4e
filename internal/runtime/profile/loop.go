package profile

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
)

const (
	// maxChains is the most chains of a loop whose calls are told apart.
	maxChains = 64
	// In a chain of more than maxRows calls, those of one kernel or function share a row.
	maxRows = 64
	// A chain whose boxes keep changing is outlined again after outlineSeconds for each call.
	outlineSeconds = 1e-3
)

// Loop is the time of the runs of one name. It is safe for concurrent use.
type Loop struct {
	mu      sync.Mutex
	seconds float64
	steps   window
	latest  time.Duration // when it last had a reading
	failure string        // of the latest run
	chains  []*chainRecord
}

// chainRecord is the time of one sequence of kernels and functions, at any size.
type chainRecord struct {
	key   chainKey
	rowOf []int // by call; -1 for a Swap or the like

	// The loop's lock guards the rest.
	rows    []row
	outline *outline
	seconds float64
	copying window // its work is the chain's seconds
	latest  time.Duration
	manner
}

// manner is how a chain has run.
type manner struct {
	steps     int  // of the latest run
	runs      int  // readings from runs of one step
	tiled     bool // in the latest round
	onDevices bool // likewise
	crossed   bool // wrapped arrays have gone to accelerators
}

type chainKey struct {
	signature string
	functions uintptr // a digest of their places and code
}

// row is one line of a report: a call, or several of one kernel.
type row struct {
	seconds float64
	points  window // for a function, its calls
	steps   window
	guessed bool
	loop    unsafe.Pointer // the abi.Loop that it last ran
	// serialPace is the seconds for a point on one thread, or 0 if that is unknown.
	serialPace float64

	next bucket // room to add up its calls
}

func keyOf(b *chain.Binding) chainKey {
	key := chainKey{signature: b.Signature}
	for i := range b.Ops {
		if f := b.Ops[i].Func; f != nil {
			key.functions = 31*(31*key.functions+f.Code()) + uintptr(i)
		}
	}
	return key
}

// recordFor returns that of a chain, or nil if the loop has too many. The caller holds mu.
func (l *Loop) recordFor(b *chain.Binding, key chainKey) *chainRecord {
	if at := slices.IndexFunc(l.chains, func(c *chainRecord) bool { return c.key == key }); at >= 0 {
		return l.chains[at]
	}
	if len(l.chains) == maxChains {
		return nil
	}
	type identity struct {
		kernel *abi.Kernel
		code   uintptr
	}
	c, rows := &chainRecord{key: key, rowOf: slices.Repeat([]int{-1}, len(b.Ops))}, map[identity]int{}
	for i := range b.Ops {
		id := identity{kernel: b.Ops[i].Kernel}
		if f := b.Ops[i].Func; f != nil {
			id.code = f.Code()
		} else if id.kernel == nil {
			continue
		}
		if _, known := rows[id]; !known || len(b.Ops) <= maxRows {
			rows[id], c.rows = len(c.rows), append(c.rows, row{})
		}
		c.rowOf[i] = rows[id]
	}
	l.chains = append(l.chains, c)
	return c
}

// publish adds the held reading to the loop. err is why the run has ended early, if it has.
func (r *Recorder) publish(err error) {
	l, b, now := r.loop, r.x.Chain, r.watch.began
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seconds, l.latest, l.failure = l.seconds+r.held.seconds, now, ""
	if err != nil {
		l.failure = err.Error()
	}
	if r.held.steps > 0 {
		l.steps.add(now, r.held.seconds, float64(r.held.steps))
	}
	if !b.IsBound() { // a function has led to calls that are refused
		return
	}
	if key := keyOf(b); r.record == nil || r.record.key != key {
		if r.record = l.recordFor(b, key); r.record == nil {
			return
		}
	}
	c := r.record
	r.unoutlined += r.held.seconds
	if c.outline == nil || r.version != b.Version && r.unoutlined >= outlineSeconds*float64(len(b.Ops)) {
		c.outline, r.version, r.unoutlined = outlineOf(r.x, c), b.Version, 0
	}
	c.seconds, c.latest = c.seconds+r.held.seconds, now
	c.copying.add(now, r.held.copying, r.held.seconds)
	r.noteManner(&c.manner)
	r.addCalls(c, now)
}

func (r *Recorder) noteManner(m *manner) {
	shape := &r.x.Choice.Host
	m.steps, m.onDevices = r.n, r.held.onDevices
	m.tiled = shape.PipeRows > 0 || shape.Depth > 0
	m.crossed = m.crossed || m.onDevices && r.x.Chain.Wrapped
	if r.n == 1 {
		m.runs++
	}
}

func (r *Recorder) addCalls(c *chainRecord, now time.Duration) {
	kernel, function := r.divide()
	steps, share := float64(r.held.steps), 1.0
	if r.rankShare != nil {
		share = r.rankShare()
	}
	for i, at := range c.rowOf {
		if at < 0 {
			continue
		}
		o, row := &r.x.Ops[i], &c.rows[at]
		if o.Func != nil {
			row.next.seconds += function * r.calls[i].seconds
			row.next.work += steps
		} else if o.Points > 0 {
			row.next.seconds += kernel * r.calls[i].seconds
			row.next.work += steps * share * float64(o.Points)
			row.guessed, row.loop, row.serialPace = r.calls[i].guessed, o.Loop, o.Speed.Pace()
		}
	}
	for i := range c.rows {
		row := &c.rows[i]
		if row.seconds += row.next.seconds; row.next.work > 0 {
			row.points.add(now, row.next.seconds, row.next.work)
			row.steps.add(now, row.next.seconds, steps)
		}
		row.next = bucket{}
	}
}
