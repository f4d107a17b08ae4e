package testkernels

// Split is a number's size, and the number itself if it is positive.
type Split struct{ Size, Positive float64 }

// Divide writes one field in both branches, and the other in only one.
//
//troika:kernel
func Divide(i int, out []Split, in []float64) {
	if in[i] > 0 {
		out[i].Size, out[i].Positive = in[i], in[i]
	} else {
		out[i].Size = -in[i]
	}
}

// Sizes reads the field that Divide always writes, and the other field of some extra elements.
//
//troika:kernel
func Sizes(i int, out []float64, in []Split, extra int) {
	out[i] = in[i].Size
	for j := range extra {
		out[i] += in[i+j].Positive
	}
}
