package footprint

import "slices"

// limit bounds every number in a Sub, so that a sum of two cannot overflow. A
// Min or Max at the limit stands for no bound.
const limit = 1 << 61

// Sub bounds one subscript over a box. At point i its value is
//
//	floor((Coef·i + offset) / Div), for some offset from Lo to Hi,
//
// or, if Wrap is not 0, is congruent to that modulo Wrap. It always lies from
// Min to Max. A subscript that follows no loop index has Coef zero.
type Sub struct {
	Coef     PerAxis
	Lo, Hi   int
	Div      int
	Wrap     int
	Min, Max int

	// terms gives the offset's structure: Lo plus a multiple of each step. The
	// gaps are what tell a[k*n+i] from a[k+i].
	terms []term
}

// term is step*v for v from 0 to last. Terms with one id above 0 share v.
type term struct{ id, step, last int }

func between(lo, hi int) Sub {
	lo, hi = min(max(lo, -limit), limit), max(min(hi, limit), -limit)
	if lo == limit || hi == -limit {
		lo, hi = -limit, limit
	}
	return Sub{Div: 1, Min: lo, Max: hi}.withOffset(lo, hi)
}

func unknown() Sub { return between(-limit, limit) }

// withOffset forgets the offset's structure.
func (s Sub) withOffset(lo, hi int) Sub {
	s.Lo, s.Hi, s.terms = lo, hi, nil
	if lo < hi {
		s.terms = []term{{step: 1, last: hi - lo}}
	}
	return s
}

func (s Sub) bounded() bool  { return s.Min > -limit && s.Max < limit }
func (s Sub) constant() bool { return s.Min == s.Max }
func (s Sub) plain() bool    { return s.Div == 1 && s.Wrap == 0 }
func (s Sub) flat() Sub      { return between(s.Min, s.Max) }

// Follows reports whether the subscript depends on a loop index.
func (s Sub) Follows() bool { return s.Coef != PerAxis{} }

// Checked is arithmetic that remembers leaving the range in which it is exact.
type Checked struct{ Overflow bool }

// Add returns a + b.
func (c *Checked) Add(a, b int) int { return c.keep(a+b, float64(a)+float64(b)) }

// Mul returns a * b.
func (c *Checked) Mul(a, b int) int { return c.keep(a*b, float64(a)*float64(b)) }

func (c *Checked) keep(exact int, rough float64) int {
	if rough <= -limit || rough >= limit {
		c.Overflow = true
		return 0
	}
	return exact
}

// Extremes returns the least and greatest of coef·i over a box.
func (c *Checked) Extremes(coef PerAxis, b *Box) (lo, hi int) {
	for a := range b.Rank {
		x, y := c.Mul(coef[a], b.Lo[a]), c.Mul(coef[a], b.Hi[a]-1)
		lo, hi = c.Add(lo, min(x, y)), c.Add(hi, max(x, y))
	}
	return lo, hi
}

// FloorDiv is a / b rounded down, for b > 0.
func FloorDiv(a, b int) int {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}

// CeilDiv is a / b rounded up, for b > 0.
func CeilDiv(a, b int) int { return -FloorDiv(-a, b) }

// finish narrows Min and Max to what the affine part allows.
func finish(s Sub, c *Checked, b *Box) Sub {
	lo, hi := c.Extremes(s.Coef, b)
	lo, hi = c.Add(lo, s.Lo), c.Add(hi, s.Hi)
	if c.Overflow {
		return unknown()
	}
	if s.Wrap == 0 {
		s.Min, s.Max = max(s.Min, FloorDiv(lo, s.Div)), min(s.Max, FloorDiv(hi, s.Div))
	}
	if !s.Follows() && !s.plain() {
		return s.flat()
	}
	return s
}

func add(x, y Sub, b *Box) Sub {
	if !x.bounded() || !y.bounded() {
		return unknown()
	}
	if x.plain() || y.Wrap > x.Wrap {
		x, y = y, x
	}
	if !y.plain() {
		y = y.flat()
	}
	if x.Wrap != 0 && max(abs(y.Coef[0]), abs(y.Coef[1]), abs(y.Coef[2]), abs(y.Coef[3])) >= x.Wrap {
		x = x.flat() // in y*n + (x+1)%n the row matters more than the column
	}
	var c Checked
	s := Sub{Div: x.Div, Wrap: x.Wrap, Min: c.Add(x.Min, y.Min), Max: c.Add(x.Max, y.Max)}
	for a := range s.Coef {
		s.Coef[a] = c.Add(x.Coef[a], c.Mul(y.Coef[a], x.Div))
	}
	s.Lo = c.Add(x.Lo, c.Mul(y.Lo, x.Div))
	s.Hi = c.Add(x.Hi, c.Mul(y.Hi, x.Div))
	s.terms = slices.Clone(x.terms)
	for _, t := range y.terms {
		t.step = c.Mul(t.step, x.Div)
		i := slices.IndexFunc(s.terms, func(u term) bool { return u.id == t.id && t.id > 0 })
		if i < 0 {
			s.terms = append(s.terms, t)
			continue
		}
		u := &s.terms[i]
		if (u.step < 0) != (t.step < 0) { // one variable cannot be at both its ends
			both := c.Mul(min(abs(u.step), abs(t.step)), t.last)
			s.Lo, s.Hi = s.Lo+both, s.Hi-both
		}
		u.step = c.Add(u.step, t.step)
	}
	return finish(s, &c, b)
}

func mul(x, y Sub, b *Box) Sub {
	if x.constant() {
		x, y = y, x
	}
	if y.constant() && y.Min == 0 {
		return y.flat()
	}
	if !x.bounded() || !y.bounded() {
		return unknown()
	}
	var c Checked
	corners := []int{c.Mul(x.Min, y.Min), c.Mul(x.Min, y.Max), c.Mul(x.Max, y.Min), c.Mul(x.Max, y.Max)}
	s := between(slices.Min(corners), slices.Max(corners))
	if !y.constant() {
		return finish(s, &c, b)
	}
	k := y.Min
	s.Div, s.Wrap = x.Div, c.Mul(x.Wrap, abs(k))
	for a := range s.Coef {
		s.Coef[a] = c.Mul(x.Coef[a], k)
	}
	if x.Div > 1 { // what the division dropped is scaled too
		x = x.withOffset(x.Lo-(x.Div-1), x.Hi)
	}
	lo, hi := c.Mul(x.Lo, k), c.Mul(x.Hi, k)
	s.Lo, s.Hi, s.terms = min(lo, hi), max(lo, hi), slices.Clone(x.terms)
	for i := range s.terms {
		s.terms[i].step = c.Mul(s.terms[i].step, k)
	}
	return finish(s, &c, b)
}

// quotient is x / d for d > 0, rounded down or, if truncate is set, to zero.
func quotient(x Sub, d int, truncate bool, b *Box) Sub {
	if !x.bounded() {
		return unknown()
	}
	if d == 1 {
		return x
	}
	s := between(FloorDiv(x.Min, d), FloorDiv(x.Max, d))
	if truncate {
		s = between(x.Min/d, x.Max/d)
	}
	if x.Wrap != 0 || !x.Follows() {
		return s
	}
	var c Checked
	hi := x.Hi
	if truncate && x.Min < 0 {
		hi = c.Add(hi, c.Mul(d-1, x.Div))
	}
	s.Coef, s.Div = x.Coef, c.Mul(x.Div, d)
	return finish(s.withOffset(x.Lo, hi), &c, b)
}

func remainder(x, y Sub) Sub {
	if !y.bounded() {
		return unknown()
	}
	m := max(abs(y.Min), abs(y.Max), 1)
	if y.constant() && x.Min > -m && x.Max < m {
		return x
	}
	if y.constant() && x.constant() {
		return between(x.Min%m, x.Min%m)
	}
	s := between(max(min(x.Min, 0), 1-m), min(max(x.Max, 0), m-1))
	if !y.constant() || !x.Follows() || x.Wrap%m != 0 {
		return s
	}
	x.Min, x.Max, x.Wrap = s.Min, s.Max, m
	return x
}

// choose bounds a value that is x or y: the lesser, the greater or either, as
// the two functions combine their lower and their upper bounds. Seen from the
// indices that x follows, y is only another offset, so a clamp is a halo.
func choose(x, y Sub, lower, upper func(a, b int) int, b *Box) Sub {
	s := between(lower(x.Min, y.Min), upper(x.Max, y.Max))
	if !x.Follows() {
		x, y = y, x
	}
	if !x.Follows() || !x.bounded() || !y.bounded() {
		return s
	}
	var c Checked
	s.Coef, s.Div, s.Wrap = x.Coef, x.Div, x.Wrap
	if x.Wrap != 0 { // congruence says nothing about order
		if y.Wrap != x.Wrap || y.Div != x.Div || y.Coef != x.Coef {
			return s.flat()
		}
		return s.withOffset(min(x.Lo, y.Lo), max(x.Hi, y.Hi))
	}
	if y.Wrap != 0 || y.Div != x.Div {
		y = y.flat()
		y.Lo, y.Hi = c.Mul(y.Lo, x.Div), c.Mul(y.Hi, x.Div)
	}
	var gap PerAxis
	for a := range gap {
		gap[a] = c.Add(y.Coef[a], -x.Coef[a])
	}
	lo, hi := c.Extremes(gap, b)
	return finish(s.withOffset(lower(x.Lo, c.Add(y.Lo, lo)), upper(x.Hi, c.Add(y.Hi, hi))), &c, b)
}

func abs(a int) int { return max(a, -a) }
