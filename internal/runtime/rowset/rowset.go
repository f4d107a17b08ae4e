// Package rowset holds sets of rows as sorted ranges.
package rowset

// Range is the rows from Lo up to, but not including, Hi.
type Range struct{ Lo, Hi int }

// From returns r counted from another origin.
func (r Range) From(origin int) Range { return Range{r.Lo - origin, r.Hi - origin} }

// Set is ranges in rising order that neither touch nor are empty. No method
// changes its receiver.
type Set []Range

// Of returns the rows from lo up to hi.
func Of(lo, hi int) Set {
	if lo >= hi {
		return nil
	}
	return Set{{lo, hi}}
}

// With returns s and the rows from lo up to hi.
func (s Set) With(lo, hi int) Set {
	if s.holds(lo, hi) {
		return s
	}
	out := make(Set, 0, len(s)+1)
	for ; len(s) > 0 && s[0].Hi < lo; s = s[1:] {
		out = append(out, s[0])
	}
	for ; len(s) > 0 && s[0].Lo <= hi; s = s[1:] {
		lo, hi = min(lo, s[0].Lo), max(hi, s[0].Hi)
	}
	return append(append(out, Range{lo, hi}), s...)
}

func (s Set) holds(lo, hi int) bool {
	for _, r := range s {
		if r.Lo <= lo && hi <= r.Hi {
			return true
		}
	}
	return lo >= hi
}

// Union returns the rows in s or t.
func (s Set) Union(t Set) Set {
	if len(s) == 0 {
		return t
	}
	for _, r := range t {
		s = s.With(r.Lo, r.Hi)
	}
	return s
}

// Minus returns the rows in s and not in t.
func (s Set) Minus(t Set) Set {
	if len(t) == 0 {
		return s
	}
	var out Set
	for _, r := range s {
		for _, cut := range t {
			if cut.Lo > r.Lo && r.Lo < r.Hi {
				out = append(out, Range{r.Lo, min(cut.Lo, r.Hi)})
			}
			r.Lo = max(r.Lo, cut.Hi)
		}
		if r.Lo < r.Hi {
			out = append(out, r)
		}
	}
	return out
}

// Intersect returns the rows in both s and t.
func (s Set) Intersect(t Set) Set { return s.Minus(s.Minus(t)) }

// Hull returns the smallest range that holds s.
func (s Set) Hull() Range {
	if len(s) == 0 {
		return Range{}
	}
	return Range{s[0].Lo, s[len(s)-1].Hi}
}

// Len counts the rows.
func (s Set) Len() int {
	n := 0
	for _, r := range s {
		n += r.Hi - r.Lo
	}
	return n
}
