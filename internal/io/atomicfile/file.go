package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// ErrNotRegular means that a path names a folder, a device or the like.
var ErrNotRegular = errors.New("it is not a regular file")

// maxLinks bounds a chain of symbolic links.
const maxLinks = 40

// Options says how a file is written.
type Options struct {
	// Perm is the permissions of a new file, before the umask. A file that replaces
	// another keeps that one's.
	Perm fs.FileMode
	// Sync puts the file on disk before it gets its name, so that a power cut too
	// leaves it whole.
	Sync bool
	// Leftovers matches the names of temporary files that earlier versions of Troika
	// made. They too are removed once their writers are dead. It may be nil.
	Leftovers *regexp.Regexp
}

// WriteFile is [Write] for data that is at hand.
func WriteFile(path string, data []byte, o Options) error {
	return Write(path, o, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write puts what write writes in place of the file at path, or behind the symbolic
// link there. If it fails, or write panics, an earlier file stays as it was. Any
// number of processes may write one path at once; the last to finish wins.
func Write(path string, o Options, write func(io.Writer) error) error {
	path = followLinks(path)
	old, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if old != nil && !old.Mode().IsRegular() {
		return ErrNotRegular
	}
	dir, _ := filepath.Split(path) // Dir would take "link/.." for "."
	sweep(dir, o.Leftovers)
	file, err := newTemporary(dir, o.Perm)
	if err != nil {
		return err
	}
	defer file.discard()
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have none
	}
	if err = write(file.File); err == nil && o.Sync {
		err = file.Sync()
	}
	if err != nil {
		return err
	}
	return file.commit(path)
}

// followLinks returns the path that a chain of links ends at, which need not exist.
func followLinks(path string) string {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
	return path
}

// temporary is a file that is being written.
type temporary struct {
	*os.File
	dir    string // empty, or ending in a separator
	path   string // empty while it has no name
	unlock func()
}

func newTemporary(dir string, perm fs.FileMode) (*temporary, error) {
	if file, err := openUnnamed(dir+".", perm); err == nil {
		return &temporary{File: file, dir: dir, unlock: lock(file)}, nil
	}
	for {
		path := dir + temporaryName()
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
		if err != nil {
			return nil, err
		}
		t := &temporary{File: file, dir: dir, path: path, unlock: lock(file)}
		// Until it was locked, another writer's sweep could take it for dead.
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return t, nil
		}
		t.discard()
	}
}

func (t *temporary) commit(path string) error {
	if t.path == "" {
		// A link cannot replace a file; only a rename can.
		err := link(t.File, path)
		if !errors.Is(err, fs.ErrExist) {
			return errors.Join(err, t.Close())
		}
		t.path = t.dir + temporaryName()
		if err := link(t.File, t.path); err != nil {
			return err
		}
	}
	// NFS may report a failed write only now, and Windows renames no open file.
	if err := t.Close(); err != nil {
		return err
	}
	err := os.Rename(t.path, path)
	if err == nil {
		t.path = ""
	}
	return err
}

// discard frees the file, unless it has been committed.
func (t *temporary) discard() {
	_ = t.Close() // perhaps for the second time
	t.unlock()
	if t.path != "" {
		_ = os.Remove(t.path) // or a later sweep does
	}
}
