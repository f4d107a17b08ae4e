package npy

import (
	"fmt"
	"io"
	"regexp"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/atomicfile"
)

var saving = atomicfile.Options{Perm: 0o666, Sync: true, Leftovers: regexp.MustCompile(`^\.npy-[A-Z2-7]{26}$`)}

// Save writes an array to a .npy file, little-endian and in C order. The file gets
// its name only once it is whole, so an earlier one stays if Save fails or is killed.
func Save[T Element](path string, a *hybrid.Array[T]) error {
	if a == nil {
		return fmt.Errorf("npy: saving %s: %w: the array is nil", path, hybrid.ErrInvalid)
	}
	err := atomicfile.Write(path, saving, func(w io.Writer) error {
		if _, err := w.Write(Header[T](a.Shape()...)); err != nil {
			return err
		}
		return a.Encode(w)
	})
	if err != nil {
		return fmt.Errorf("npy: saving %s: %w", path, err)
	}
	return nil
}
