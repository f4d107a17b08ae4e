package atomicfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
)

// A folder that is being written, or being removed, has one of these names.
const (
	unfinished = ".checkpoint-unfinished-%016x"
	discarded  = ".checkpoint-discarded-%016x"
)

var temporaryFolders = regexp.MustCompile(`^\.checkpoint-(unfinished|discarded)-[0-9a-f]{16}$`)

// Folder is a set of files, such as a checkpoint, that appear together.
type Folder struct {
	path    string
	named   bool                // its files have names from the start
	unnamed map[string]*os.File // by the name that each will get
}

// NewFolder describes a folder in dir, and writes nothing. The number must be new
// each time. If the folder is shared, its files have names from the start, and other
// processes find them with the Path of a Folder that has the same number.
func NewFolder(dir string, number uint64, shared bool) *Folder {
	return &Folder{filepath.Join(dir, fmt.Sprintf(unfinished, number)), shared, map[string]*os.File{}}
}

// Begin makes dir if need be, and removes all temporary folders from it. Their writers
// may be on other machines, and their size matters, so it does not ask whether those
// live. One that does gets an error, and never commits a part of its files.
func (f *Folder) Begin() error {
	dir := filepath.Dir(f.path)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if temporaryFolders.MatchString(e.Name()) {
			RemoveFolder(filepath.Join(dir, e.Name()))
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if !f.named {
		if probe, err := openUnnamed(dir, 0o600); err == nil {
			return probe.Close()
		}
	}
	f.named = true
	return os.Mkdir(f.path, 0o777)
}

// Create makes an empty file and opens it for writing. The caller syncs and closes it.
func (f *Folder) Create(name string) (*os.File, error) {
	if !f.named {
		file, err := openUnnamed(filepath.Dir(f.path), 0o666)
		if err != nil {
			return nil, err
		}
		f.unnamed[name] = file
	}
	return os.Create(f.Path(name))
}

// Path returns where a file that Create has made can be opened until Commit.
func (f *Folder) Path(name string) string {
	if file := f.unnamed[name]; file != nil {
		return pathOf(file)
	}
	return filepath.Join(f.path, name)
}

// Commit gives the folder its name in dir, and puts that on disk.
func (f *Folder) Commit(name string) error {
	var err error
	if !f.named {
		err = os.Mkdir(f.path, 0o777)
		for name, file := range f.unnamed {
			err = errors.Join(err, link(file, filepath.Join(f.path, name)))
		}
	}
	if err != nil {
		return err
	}
	dir := filepath.Dir(f.path)
	syncFolder(f.path)
	if err := os.Rename(f.path, filepath.Join(dir, name)); err != nil {
		return err
	}
	syncFolder(dir)
	return nil
}

// Close removes the folder unless it has been committed. Only the caller of Begin calls it.
func (f *Folder) Close() {
	for _, file := range f.unnamed {
		_ = file.Close() // nothing was written through it
	}
	_ = os.RemoveAll(f.path) // or the next Begin does
}

// RemoveFolder renames a folder before it empties it, so that nobody reads, or
// commits, a part of it. A failure costs only space.
func RemoveFolder(path string) {
	bin := filepath.Join(filepath.Dir(path), fmt.Sprintf(discarded, rand.Uint64()))
	_, _ = os.Rename(path, bin), os.RemoveAll(bin)
}

// syncFolder puts a folder's entries on disk, where the system has a way to.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}
