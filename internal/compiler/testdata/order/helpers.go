// Package order is the fixed part of a package whose kernels are written at random.
// Values stay between 0 and 3 where they can, so that most subscripts are in range.
package order

type (
	pair   struct{ a, b int }
	quad   [4]int
	number int
	row    []int
	outer  struct {
		pair
		list [2]pair
	}
)

func next(p *int) int { *p = (*p + 1) & 3; return *p }

func swap(p *int, v int) (old int) { old, *p = *p, (v+1)&3; return }

//go:noinline
func opaque(p *int) int { *p = (*p + 3) & 3; return *p ^ 1 }

func turn(s []int) int {
	for j := range s {
		s[j] = (s[j] + 1 + j&1) & 3
	}
	return len(s) & 3
}

func toggle(p *int) bool { return next(p)&1 == 0 }

func mix(a, b int) int { return (a + 3*b + a>>1) & 3 }

func both(p *int, v int) (int, int) { return *p, swap(p, v) }

func named(v int) (a, b int) { a = v & 3; return a, next(&a) + a }

func sum(list ...int) (total int) {
	for _, v := range list {
		total = mix(total, v)
	}
	return total
}

func made(p *int) quad { return quad{*p, next(p), 2, 1} }

func through(p *int) *int { next(p); return p }

func rest(s []int, p *int) []int { next(p); return s }

func same[T any](v T, p *int) T { next(p); return v }

func generic[T ~int](p *T, t *quad) int {
	t[*p&3] = int(*p) + step(p)
	return t[1] & 3
}

func step[T ~int](p *T) int { *p = (*p + 1) & 3; return 0 }

func (p pair) get(v int) int { return mix(p.a, p.b+v) }

func (p *pair) bump(v int) int { p.a, p.b = (p.b+v)&3, (p.a+1)&3; return p.a }

func (q *quad) spin() int { return turn(q[:]) }

func (r row) spin() int { return turn(r) }

func (n number) plus(v int) int { return mix(int(n), v) }

func viaMethod[T interface{ bump(int) int }](p T, v *int) int { return *v&1 + p.bump(1)&2 }

func count(b bool, v int) int {
	if b {
		return v ^ 2
	}
	return v
}

func whole(o outer) outer { return o }

// In these the operands' types are type parameters.

func shaped[N ~int, T comparable](n *N, v *T, list [2]T, s []int) int {
	j := *n
	return len(s[j:step(&j)+4]) + 8*count(list[*n&1] == *v, step(n))
}

func shapedCopy[T comparable](a, b *T) int {
	v := *a
	return count(v == *b, set(&v, *b))
}

func set[T any](to *T, v T) int { *to = v; return 0 }

func shapedBound[S ~[]int](n *int, s S) int { return len(s[*n : step(n)+4]) }
