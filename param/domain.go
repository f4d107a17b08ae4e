package param

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"sort"
	"strconv"
	"strings"
)

const (
	maxLevels   = 1 << 53 // a float64 still tells the levels apart
	floatLevels = 1001    // levels of a Float without a step
)

// A domain is the set of values that a parameter accepts. It is computed, never listed.
type domain[T comparable] struct {
	n, start int
	ordered  bool
	words    string
	at       func(level int) T
	find     func(v T) (nearest int, accepted bool)
	parse    func(text string) (T, bool)
	number   func(level int) float64
}

// An Option thins out the values of an [Int] or a [Float].
type Option func(*spacing)

type spacing struct {
	step            float64
	stepped, powers bool
}

// Step keeps the lowest value and every step-th one above it.
func Step[N int | float64](step N) Option {
	return func(s *spacing) { s.step, s.stepped = float64(step), true }
}

// PowersOfTwo keeps only the powers of two in the range.
func PowersOfTwo() Option { return func(s *spacing) { s.powers = true } }

func newSpacing[N int | float64](lo, hi N, opts []Option) (spacing, error) {
	s := spacing{step: 1}
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	switch width := float64(hi) - float64(lo); {
	case lo > hi || math.IsNaN(width) || math.IsInf(width, 0):
		return s, fmt.Errorf("%v to %v is not a finite range: the order is lowest, highest, start", lo, hi)
	case !(s.step > 0) || math.IsInf(s.step, 0):
		return s, fmt.Errorf("the step is %v: it must be positive and finite", s.step)
	case s.stepped && s.powers:
		return s, errors.New("give Step or PowersOfTwo, not both")
	case s.powers && lo <= 0:
		return s, fmt.Errorf("powers of two need a lowest value above 0, not %v", lo)
	}
	return s, nil
}

func (s spacing) words(lo, hi any) string {
	switch {
	case s.powers:
		return fmt.Sprintf("powers of two from %v to %v", lo, hi)
	case s.stepped:
		return fmt.Sprintf("%v to %v in steps of %v", lo, hi, s.step)
	}
	return fmt.Sprintf("%v to %v", lo, hi)
}

var errTooMany = errors.New("it has more than 2^53 values: narrow the range, or use Step or PowersOfTwo")

// Int declares an integer from lo to hi inclusive that begins at start.
func Int(name string, lo, hi, start int, opts ...Option) *Parameter[int] {
	d, err := intDomain(lo, hi, opts)
	return newParameter(name, start, d, err)
}

func intDomain(lo, hi int, opts []Option) (d domain[int], err error) {
	s, err := newSpacing(lo, hi, opts)
	if err != nil {
		return d, err
	}
	if s.step != math.Trunc(s.step) || s.step > maxLevels {
		return d, fmt.Errorf("the step is %v: it must be a whole number up to 2^53", s.step)
	}
	if s.powers {
		first := bits.Len(uint(lo - 1))
		d.n = bits.Len(uint(hi)) - first
		d.at = func(level int) int { return 1 << (first + level) }
	} else {
		last := uint64(hi-lo) / uint64(s.step) // right even where hi-lo wraps
		if last >= maxLevels {
			return d, errTooMany
		}
		d.n = int(last) + 1
		d.at = func(level int) int { return lo + level*int(s.step) }
	}
	d.ordered, d.words = true, s.words(lo, hi)
	d.number = func(level int) float64 { return float64(d.at(level)) }
	d.find = func(v int) (int, bool) {
		i := sort.Search(d.n, func(i int) bool { return d.at(i) >= v })
		return i, i < d.n && d.at(i) == v
	}
	d.parse = func(text string) (int, bool) {
		if v, err := strconv.Atoi(text); err == nil {
			return v, true
		}
		x, err := strconv.ParseFloat(text, 64) // such as 4.0 or 1e6; but 4.000 may mean 4000
		return int(x), err == nil && x == math.Trunc(x) && math.Abs(x) < maxLevels && !strings.HasSuffix(text, ".000")
	}
	return d, nil
}

// Limit declares an upper limit, such as the most threads to use. The tuner starts at
// most, and chooses from there down to 1. A setting may be any positive integer.
func Limit(name string, most int) *Parameter[int] {
	levels := []int{most}
	for n := most; n > 1; {
		n = min(n*3/4, n-1)
		levels = append(levels, n)
	}
	slices.Reverse(levels)
	d, err := intDomain(1, most, nil)
	d.n, d.words = len(levels), "1 or more"
	d.at = func(level int) int { return levels[level] }
	d.number = func(level int) float64 { return float64(levels[level]) }
	d.find = func(v int) (int, bool) { return sort.SearchInts(levels[1:], min(v, most)+1), v >= 1 }
	return newParameter(name, most, d, err)
}

// Float declares a number from lo to hi inclusive that begins at start.
// Without an option, Set accepts any value in the range, and the tuner chooses
// among 1,001: evenly spaced, or in equal ratios if hi is 100 times lo or more.
func Float(name string, lo, hi, start float64, opts ...Option) *Parameter[float64] {
	d, err := floatDomain(lo, hi, start, opts)
	return newParameter(name, start, d, err)
}

func floatDomain(lo, hi, start float64, opts []Option) (d domain[float64], err error) {
	s, err := newSpacing(lo, hi, opts)
	if err != nil {
		return d, err
	}
	n, grid, err := floatGrid(lo, hi, s)
	if err != nil {
		return d, err
	}
	d.n, d.ordered, d.words = n, true, s.words(lo, hi)
	d.find = func(v float64) (int, bool) {
		if n < 1 || !(lo <= v && v <= hi) {
			return 0, false
		}
		i := sort.Search(n-1, func(i int) bool { return grid(i) >= v })
		if i > 0 && v-grid(i-1) < grid(i)-v {
			i--
		}
		return i, !s.stepped && !s.powers || v == grid(i) || s.stepped && math.Abs(v-grid(i)) <= 1e-9*s.step
	}
	// The start stands in for its nearest level, so the first iteration runs it exactly.
	first, _ := d.find(start)
	d.at = func(level int) float64 {
		if level == first {
			return start
		}
		return grid(level)
	}
	d.number = d.at
	d.parse = func(text string) (float64, bool) {
		v, err := strconv.ParseFloat(text, 64)
		return v, err == nil
	}
	return d, nil
}

func floatGrid(lo, hi float64, s spacing) (n int, at func(int) float64, err error) {
	if s.powers {
		frac, first := math.Frexp(lo)
		if frac == 0.5 {
			first--
		}
		_, end := math.Frexp(hi)
		return end - first, func(i int) float64 { return math.Ldexp(1, first+i) }, nil
	}
	n, step := floatLevels, (hi-lo)/(floatLevels-1)
	switch {
	case lo == hi:
		return 1, func(int) float64 { return lo }, nil
	case s.stepped:
		last := math.Floor((hi-lo)/s.step + 1e-9)
		if last >= maxLevels {
			return 0, nil, errTooMany
		}
		n, step = int(last)+1, s.step
	case lo > 0 && hi >= 100*lo:
		step = (math.Log(hi) - math.Log(lo)) / (floatLevels - 1)
		return n, func(i int) float64 {
			return min(max(tidy(math.Exp(math.Log(lo)+float64(i)*step), 'g', 6), lo), hi)
		}, nil
	}
	decimals := max(13-int(math.Floor(math.Log10(max(-lo, hi)))), 0)
	return n, func(i int) float64 {
		return min(max(tidy(lo+float64(float64(i)*step), 'f', decimals), lo), hi)
	}, nil
}

// tidy drops the last digits, which turns 0.30000000000000004 into the 0.3 that was meant.
func tidy(x float64, format byte, digits int) float64 {
	if x, _ = strconv.ParseFloat(strconv.FormatFloat(x, format, digits, 64), 64); x == 0 {
		return 0 // never -0
	}
	return x
}

// Bool declares a switch that begins at start.
func Bool(name string, start bool) *Parameter[bool] {
	d, err := listDomain([]bool{false, true})
	d.parse = func(text string) (bool, bool) {
		v, err := strconv.ParseBool(text)
		return v, err == nil
	}
	return newParameter(name, start, d, err)
}

// Choice declares a choice among values that begins at the first. The values
// must print differently. Numbers given in ascending order are searched as a
// scale; anything else as unrelated alternatives.
func Choice[T comparable](name string, values ...T) *Parameter[T] {
	var start T
	if len(values) > 0 {
		start = values[0]
	}
	d, err := listDomain(values)
	return newParameter(name, start, d, err)
}

// Ordered declares a choice among values whose neighbours in the list behave
// alike, such as a list of sizes. It begins at start, which must be one of them.
func Ordered[T comparable](name string, start T, values ...T) *Parameter[T] {
	d, err := listDomain(values)
	d.ordered = true
	return newParameter(name, start, d, err)
}

func listDomain[T comparable](values []T) (d domain[T], err error) {
	if len(values) == 0 {
		return d, errors.New("it has no values: give at least one")
	}
	values = slices.Clone(values)
	texts := make([]string, len(values))
	levels := make(map[string]int, len(values))
	for i, v := range values {
		texts[i] = fmt.Sprint(v)
		if _, twice := levels[texts[i]]; twice {
			return d, fmt.Errorf("the value %q is listed twice", texts[i])
		}
		if !reflect.ValueOf(&v).Elem().Comparable() || v != values[i] {
			return d, fmt.Errorf("the value %q cannot be compared with ==", texts[i])
		}
		levels[texts[i]] = i
	}
	d.n, d.words = len(values), strings.Join(texts, ", ")
	d.at = func(level int) T { return values[level] }
	d.find = func(v T) (int, bool) {
		i := slices.Index(values, v)
		return i, i >= 0
	}
	d.parse = func(text string) (v T, ok bool) {
		i, ok := levels[text]
		if !ok {
			i = slices.IndexFunc(texts, func(t string) bool { return strings.EqualFold(t, text) || sameNumber(t, text) })
		}
		if i < 0 {
			return v, false
		}
		return values[i], true
	}
	if numbers := ascending(values); numbers != nil {
		d.ordered, d.number = true, func(level int) float64 { return numbers[level] }
	}
	return d, nil
}

// sameNumber reports whether two texts spell one number, as 16 and 16.0 do.
func sameNumber(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return errA == nil && errB == nil && x == y && math.Abs(x) < maxLevels
}

// ascending returns the values as numbers, or nil unless they are numbers in
// ascending order. Constants of a type that prints as words are not numbers.
func ascending[T any](values []T) []float64 {
	numbers := make([]float64, len(values))
	for i, v := range values {
		x, err := strconv.ParseFloat(fmt.Sprint(v), 64)
		if err != nil || math.IsInf(x, 0) || math.IsNaN(x) || i > 0 && x <= numbers[i-1] {
			return nil
		}
		numbers[i] = x
	}
	return numbers
}
