package npy

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/troika/troika/hybrid"
)

// Save writes an array to a .npy file, little-endian and in C order. It writes
// beside path and then renames, so an earlier file stays whole if it fails.
func Save[T Element](path string, a *hybrid.Array[T]) error {
	if a == nil {
		return fmt.Errorf("npy: saving %s: %w: the array is nil", path, hybrid.ErrInvalid)
	}
	err := replace(path, func(w io.Writer) error {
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

// replace puts what write writes in place of the file at path, or behind the link
// there, and keeps its permissions.
func replace(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, _ := os.Stat(path)
	if old != nil && !old.Mode().IsRegular() {
		return errNotRegular
	}
	// Unlike CreateTemp, this leaves a new file's permissions to the umask.
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".npy-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have none
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
