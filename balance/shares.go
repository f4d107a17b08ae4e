package balance

import "math"

// soleDevice returns the only device with a share, or -1.
func soleDevice(shares []float64) int {
	only := -1
	for d, s := range shares {
		if s > 0 {
			if only >= 0 {
				return -1
			}
			only = d
		}
	}
	return only
}

// working returns the number of devices with a share.
func working(shares []float64) (n int) {
	for _, s := range shares {
		if s > 0 {
			n++
		}
	}
	return n
}

// span returns the part of the axis that device d runs.
func span(shares []float64, d int) (lo, hi float64) {
	for _, s := range shares[:d] {
		lo += s
	}
	return lo, lo + shares[d]
}

// moved returns the fraction of the rows whose owner differs between two splits.
func moved(from, to []float64) float64 {
	var a, b, changed float64
	for d := range to {
		kept := max(0, min(a+from[d], b+to[d])-max(a, b))
		changed += to[d] - kept
		a, b = a+from[d], b+to[d]
	}
	return changed
}

// distance says how unlike device d's rows are in two splits, from 0 for the
// same rows to 1 for none in common.
func distance(a, b []float64, d int) float64 {
	alo, ahi := span(a, d)
	blo, bhi := span(b, d)
	return min(1, (math.Abs(alo-blo)+math.Abs(ahi-bhi))/(a[d]+b[d]))
}

// spread scales shares to sum to 1 within the limits. What the devices that have
// a share cannot hold goes to the others, in order.
func spread(shares, limits []float64) {
	for range shares {
		full, free := 0.0, 0.0
		for d := range shares {
			if shares[d] >= limits[d] {
				shares[d] = limits[d]
				full += shares[d]
			} else {
				free += shares[d]
			}
		}
		if free == 0 {
			break
		}
		for d := range shares {
			if shares[d] < limits[d] {
				shares[d] *= max(0, 1-full) / free
			}
		}
	}
	rest := 1.0
	for d := range shares {
		shares[d] = min(shares[d], limits[d])
		rest -= shares[d]
	}
	for d := range shares {
		if rest > tiny {
			more := min(rest, limits[d]-shares[d])
			shares[d] += more
			rest -= more
		}
	}
}

// roundShares makes every share a whole number of rows. It exceeds a limit only
// when the rows fit no other way.
func roundShares(shares, limits []float64, rows int) {
	if d := soleDevice(shares); d >= 0 {
		shares[d] = 1
		return
	}
	if rows <= 0 {
		return
	}
	n := float64(rows)
	room := func(d int) float64 { return math.Floor(limits[d]*n + rowSlack) }
	var sum, cut float64
	for d, s := range shares {
		sum += s
		if s > 0 {
			shares[d] = max(0, min(math.Round(min(sum, 1)*n)-cut, room(d)))
			cut += shares[d]
		}
	}
	// Rows left over go to a device at work that has room, then to an idle one,
	// then to the first that is available.
	for pass := 0; pass < 3 && cut < n; pass++ {
		for d := range shares {
			if limits[d] > 0 && (shares[d] > 0 || pass > 0) {
				more := n - cut
				if pass < 2 {
					more = min(more, room(d)-shares[d])
				}
				shares[d] += more
				cut += more
			}
		}
	}
	for d := range shares {
		shares[d] /= n
	}
}

// rowSlack keeps a whole number of rows from rounding down to the one below.
const rowSlack = 1e-6
