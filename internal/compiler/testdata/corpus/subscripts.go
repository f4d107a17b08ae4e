package corpus

// Each kernel here adds a bit to seen[i] for each element of a that it reads.
// They may fault, and their loop index may be negative.

const shift = 8

//troika:kernel
func periodic(i int, seen, a []uint64, n int) { seen[i+shift] = a[(i+1)%n] | a[(i+n-1)%n] }

//troika:kernel
func clamped(i int, seen, a []uint64, n int) { seen[i+shift] = a[min(i+1, n-1)] | a[max(i-1, 0)] }

//troika:kernel
func scaled(i int, seen, a []uint64, n int) { seen[i+shift] = a[(3*i+n)/2] | a[(i+9)>>1] | a[(i+9)&^3] }

//troika:kernel
func wrapBelow(i int, seen, a []uint64, n int) {
	j := i - 1
	if j < 0 {
		j = n - 1
	}
	seen[i+shift] = a[j+3]
}

//troika:kernel
func wrapEqual(i int, seen, a []uint64, n int) {
	lo, hi := i-1, i+1
	if i == 0 {
		lo = n - 1
	}
	if i == n-1 {
		hi = 0
	}
	seen[i+shift] = a[lo+9] | a[hi+20]
}

func wrap(i, n int) int {
	if i < 0 {
		return i + n
	} else if i >= n {
		return i - n
	}
	return i
}

//troika:kernel
func wrapHelper(i int, seen, a []uint64, n int) {
	seen[i+shift] = a[wrap(i-2, n)+9] | a[wrap(i+2, n)+30]
}

//troika:kernel
func wrapInTurn(i int, seen, a []uint64, n int) {
	j := i + 1
	if j >= n {
		j = 0
	}
	if j < 0 {
		j += n
	}
	seen[i+shift] = a[j+9]
}

//troika:kernel
func clampByHand(i int, seen, a []uint64, n int) {
	j := i + 2
	if j > n-1 {
		j = n - 1
	}
	if j <= 0 {
		j = 0
	}
	seen[i+shift] = a[j]
}

//troika:kernel
func window(i int, seen, a []uint64, n int) {
	for j := i - n; j <= i+n; j++ {
		seen[i+shift] |= a[j+12]
	}
}

//troika:kernel
func strided(i int, seen, a []uint64, n int) {
	for j := 3 * n; j > 2; j -= 4 {
		seen[i+shift] |= a[j+i]
	}
}

//troika:kernel
func triangle(i int, seen, a []uint64, n int) {
	last := 0
	for j := i; j < n; j++ {
		last = j
	}
	seen[i+shift] = a[last]
}

//troika:kernel
func emptyLoop(i int, seen, a []uint64, n int) {
	for range n {
		seen[i+shift] |= a[i]
	}
}

//troika:kernel
func earlyExit(i int, seen, a []uint64, n int) {
	for j := range 100 {
		if j > n {
			break
		}
		seen[i+shift] |= a[j]
	}
	if i < 0 {
		return
	}
	seen[i+shift] |= a[i]
}

//troika:kernel
func bothArms(i int, seen, a []uint64, n int) {
	if n > 2 {
		seen[i+shift] = a[i] | a[i+n]
	} else {
		seen[i+shift] = a[i]
	}
}

var steps = [...]int{0, 3, -2}

//troika:kernel
func fromTable(i int, seen, a []uint64, n int) { seen[i+shift] = a[i+9+steps[n%4]] }

//troika:kernel
func narrow(i int, seen, a []uint64, n int) {
	seen[i+shift] = a[uint8(i*37)>>3] | a[int32(i)+int32(n)] | a[int8(i*50)/4+32] | a[i&7]
}

//troika:kernel
func unsigned(i int, seen, a []uint64, n int) {
	seen[i+shift] = a[uint(i)%uint(n)%50] | a[uint32(i)>>27] | a[(i+8)^5] | a[1<<n&63]
}

//troika:kernel
func resliced(i int, seen, a []uint64, n int) {
	for _, v := range a[i : i+n] {
		seen[i+shift] |= v
	}
}
