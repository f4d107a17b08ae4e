//go:build !unix

package verify

import "errors"

// maxReserved bounds memory that the system counts in full, touched or not.
const maxReserved = 8 << 20

// reserve returns zeros of which few pages will be touched.
func reserve(bytes int) ([]byte, error) {
	if bytes > maxReserved {
		return nil, errors.ErrUnsupported
	}
	return make([]byte, bytes), nil
}

func release([]byte) {}
