package everyday

import "strconv"

//troika:kernel
func upper(i int, dst, src []byte) {
	c := src[i]
	if 'a' <= c && c <= 'z' {
		c -= 'a' - 'A'
	}
	dst[i] = c
}

//troika:kernel reduce=sum
func wordEnds(i int, text []byte) int {
	if text[i] > ' ' && text[i+1] <= ' ' {
		return 1
	}
	return 0
}

//troika:kernel reduce=sum
func occurs(i int, text, pattern []byte) int {
	for j, c := range pattern {
		if text[i+j] != c {
			return 0
		}
	}
	return 1
}

//troika:kernel
func base64(i int, dst, src, digits []byte) {
	bits := uint32(src[3*i])<<16 | uint32(src[3*i+1])<<8 | uint32(src[3*i+2])
	dst[4*i], dst[4*i+1], dst[4*i+2], dst[4*i+3] = digits[bits>>18], digits[bits>>12&63], digits[bits>>6&63], digits[bits&63]
}

//troika:kernel
func parse(i int, values []int, text []byte, starts []int32) {
	n := 0
	for at := starts[i]; text[at] != ','; at++ {
		n = 10*n + int(text[at]-'0')
	}
	values[i] = n
}

const wordLen = 12

// editDistance is Levenshtein's, from each word of a list to one other.
//
//troika:kernel
func editDistance(i int, distance []int32, words [][]byte, query []byte) {
	var row [wordLen + 1]int32
	for j := range row {
		row[j] = int32(j)
	}
	for _, c := range query {
		diagonal := row[0]
		row[0]++
		for j, d := range words[i] {
			if c != d {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	distance[i] = row[len(words[i])]
}

const longestMatch = 32

// matchLength measures a candidate of a compressor.
//
//troika:kernel
func matchLength(i int, length, text []byte, earlier []int32) {
	n, from := 0, int(earlier[i])
	for n < longestMatch && text[from+n] == text[i+n] {
		n++
	}
	length[i] = byte(n)
}

// prose returns letters and spaces, the common ones most often.
func prose(r *race, n int) []byte {
	const letters = "      eeeetttaaooiinnsshrdlucmfwypTAI."
	return made(n, func(int) byte { return letters[r.IntN(len(letters))] })
}

var textLoops = []loop{
	{"upper-case", func(r *race, n int) {
		src := prose(r, n)
		a, dst := out[byte](r, n)
		r.call = upperOver(all(n), a, in(r, src))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				upper(i, dst, src)
			}
		})
	}},
	{"count-words", func(r *race, n int) {
		text := prose(r, n+1)
		r.call = wordEndsOver(all(n), in(r, text), joined(r, n, add, func(lo, hi int) (n int) {
			for i := lo; i < hi; i++ {
				n += wordEnds(i, text)
			}
			return n
		}))
	}},
	{"find-pattern", func(r *race, n int) {
		pattern := []byte("rest")
		text := prose(r, n+len(pattern))
		r.call = occursOver(all(n), in(r, text), in(r, pattern), joined(r, n, add, func(lo, hi int) (n int) {
			for i := lo; i < hi; i++ {
				n += occurs(i, text, pattern)
			}
			return n
		}))
	}},
	{"base64", func(r *race, n int) {
		src, digits := prose(r, 3*n), []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
		a, dst := out[byte](r, 4*n)
		r.call = base64Over(all(n), a, in(r, src), in(r, digits))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ { // Go would not inline the kernel
				bits := uint32(src[3*i])<<16 | uint32(src[3*i+1])<<8 | uint32(src[3*i+2])
				dst[4*i], dst[4*i+1], dst[4*i+2], dst[4*i+3] = digits[bits>>18], digits[bits>>12&63], digits[bits>>6&63], digits[bits&63]
			}
		})
	}},
	{"parse-numbers", func(r *race, n int) {
		n /= 4
		var text []byte
		starts := made(n, func(int) int32 {
			start := len(text)
			text = append(strconv.AppendInt(text, r.Int64N(1<<(1+r.IntN(30))), 10), ',')
			return int32(start)
		})
		a, values := out[int](r, n)
		r.call = parseOver(all(n), a, in(r, text), in(r, starts))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				parse(i, values, text, starts)
			}
		})
	}},
	{"edit-distance", func(r *race, n int) {
		n /= 64
		letters, query := prose(r, n*wordLen), prose(r, 10)
		words := rowsOf(letters, wordLen)
		a, distance := out[int32](r, n)
		r.call = editDistanceOver(all(n), a, in(r, letters, n, wordLen), in(r, query))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				editDistance(i, distance, words, query)
			}
		})
	}},
	{"match-length", func(r *race, n int) {
		n /= 4
		text := made(n+longestMatch, func(int) byte { return "aaaaaaab"[r.IntN(8)] })
		earlier := made(n, func(i int) int32 { return int32(max(i-1-r.IntN(4096), 0)) })
		a, length := out[byte](r, n)
		r.call = matchLengthOver(all(n), a, in(r, text), in(r, earlier))
		r.each(n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				matchLength(i, length, text, earlier)
			}
		})
	}},
}
