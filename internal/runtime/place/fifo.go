package place

// Fifo is a queue. The zero value is empty.
type Fifo[T any] struct {
	ring    []T // its length is a power of two
	head, n int
}

// Len counts the items.
func (q *Fifo[T]) Len() int { return q.n }

// At returns the item that has i others before it.
func (q *Fifo[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Push adds an item at the end.
func (q *Fifo[T]) Push(item T) {
	if q.n == len(q.ring) {
		ring := make([]T, max(2*q.n, 8))
		copy(ring[copy(ring, q.ring[q.head:]):], q.ring[:q.head])
		q.ring, q.head = ring, 0
	}
	*q.At(q.n) = item
	q.n++
}

// Take removes the item that has i others before it.
func (q *Fifo[T]) Take(i int) T {
	item := *q.At(i)
	for ; i > 0; i-- {
		*q.At(i) = *q.At(i - 1)
	}
	var none T
	*q.At(0) = none
	q.head, q.n = (q.head+1)&(len(q.ring)-1), q.n-1
	return item
}
