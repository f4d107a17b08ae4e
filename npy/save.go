package npy

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/atomicfile"
)

var saving = atomicfile.Options{Perm: 0o666, Sync: true, Leftovers: regexp.MustCompile(`^\.npy-[A-Z2-7]{26}$`)}

// Save writes an array to a .npy file, little-endian and in C order. If the path ends in .npz, it
// writes an archive with the one array arr_0. The file gets its name only once it is whole, so
// an earlier one stays if Save fails or is killed.
func Save[T Element](path string, a *hybrid.Array[T]) error {
	if strings.EqualFold(filepath.Ext(path), ".npz") {
		return SaveNamed(path, Named("arr_0", a))
	}
	return save(path, func(w io.Writer) error { return write(w, a) })
}

func save(path string, fill func(io.Writer) error) error {
	if err := atomicfile.Write(path, saving, fill); err != nil {
		return fmt.Errorf("npy: saving %s: %w", path, err)
	}
	return nil
}

func write[T Element](w io.Writer, a *hybrid.Array[T]) error {
	if a == nil {
		return fmt.Errorf("%w: the array is nil", hybrid.ErrInvalid)
	}
	if _, err := w.Write(Header[T](a.Shape()...)); err != nil {
		return err
	}
	return a.Encode(w)
}
