package abi

// Inspector finds the elements that a kernel's points touch in the arrays that it stores to,
// or else in Traced, without running it. That depends only on the lengths, the box and what is listed here.
type Inspector struct {
	Arrays []int // that it reads: the index arrays
	Words  []int // of the scalar block
	// HasLoop says that the inspection of one point may take long.
	HasLoop bool
	// Traced has the arrays whose reads go to [Trace.List], if this is a kernel's Reads.
	Traced []int

	// Trace reports the accesses that a span's points may make. It changes no array. If it
	// sets the span's Fault, it has missed some.
	Trace func(*Frame, *Span, *Trace)
}

// Trace follows blocks of points in loop order, and finds the level of each: one more than
// the highest among the earlier blocks that it depends on.
type Trace struct {
	// Marks has, for each array that is stored to, a mark for each element in row-major order.
	Marks [][]Mark
	// Level is the least that the block under way can have, given its accesses so far.
	Level int32
	// Settled says that Level is final, and that accesses are to be marked with it.
	Settled bool

	// Listed, for a kernel's Reads, takes the place of all that. It has the elements read in each array.
	Listed [][]int
}

// List reports a load, for a kernel's Reads.
func (t *Trace) List(array, element int) { t.Listed[array] = append(t.Listed[array], element) }

// Mark has the highest levels at which an element has been written, and touched in any way.
type Mark struct{ written, touched int32 }

// Read reports a load.
func (t *Trace) Read(array, element int) {
	if m := &t.Marks[array][element]; t.Settled {
		m.touched = max(m.touched, t.Level)
	} else {
		t.Level = max(t.Level, m.written+1)
	}
}

// Write reports a store.
func (t *Trace) Write(array, element int) {
	if m := &t.Marks[array][element]; t.Settled {
		*m = Mark{t.Level, t.Level}
	} else {
		t.Level = max(t.Level, m.touched+1)
	}
}
