package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/atomicfile"
	"github.com/troika/troika/internal/io/exact"
)

var (
	checkpointName = regexp.MustCompile(`^checkpoint-(\d{6,18})$`)
	arrayName      = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,59}$`)
)

// Save writes a checkpoint into dir, which it makes if need be and which all ranks
// must see: a .npy file for each array, to which each rank writes its own rows,
// and rank 0's state, as JSON. Every rank calls it.
//
// [Resume] gives the state back exactly: unexported fields, every bit of each number,
// and pointers that share memory. If Save cannot keep a field, such as a function or
// an open file, it writes nothing and its error names the field. Tag such a field
// `checkpoint:"-"` to leave it out. A type of your own in an interface must be given
// to [encoding/gob.Register], or be in the state that this program passed to Resume.
//
// The files go in a new folder, checkpoint-NNNNNN, that gets its name only once it
// is whole and on disk. Older ones are removed after that, so whenever the program
// is killed, [Resume] finds the last one that was finished. If two jobs save in dir
// at once, one may get an error, and dir still holds a whole checkpoint.
func Save(rt *hybrid.Runtime, dir string, state any, arrays ...Named) error {
	if err := save(rt, dir, state, arrays); err != nil {
		return fmt.Errorf("cluster: saving a checkpoint in %s: %w", dir, err)
	}
	return nil
}

func save(rt *hybrid.Runtime, dir string, state any, arrays []Named) error {
	names, err := checkArguments(rt, dir, arrays)
	if rt == nil {
		return err
	}
	var text []byte
	if err == nil && rt.Rank() == 0 {
		text, err = marshalState(state)
	}
	if err := rt.Agree(fmt.Sprint("the start of a checkpoint of ", names), err); err != nil {
		return err
	}
	work, err := workFolder(rt, dir)
	if err != nil {
		return err
	}
	if rt.Rank() == 0 {
		err = begin(work, text, arrays)
	}
	err = rt.Agree("the making of a checkpoint's folder", err)
	for i := 0; i < len(arrays) && err == nil; i++ {
		err = arrays[i].write(rt, work.Path(arrays[i].file()))
	}
	if rt.Rank() == 0 {
		if err == nil {
			err = publish(work, dir)
		}
		work.Close()
	}
	return rt.Agree("the end of a checkpoint", err)
}

// workFolder gives all ranks one new name. An NFS client remembers for a minute where
// a name leads, so with one used before it would write into the last checkpoint.
func workFolder(rt *hybrid.Runtime, dir string) (*atomicfile.Folder, error) {
	shared, err := hybrid.NewArray[uint64](rt, 1)
	if err != nil {
		return nil, err
	}
	var number [1]uint64
	if err = shared.WriteOwned(func(_ int, run []uint64) error { run[0] = rand.Uint64(); return nil }); err == nil {
		err = shared.ReadAt(number[:], 0)
	}
	return atomicfile.NewFolder(dir, number[0], rt.Ranks() > 1), errors.Join(err, shared.Close())
}

func checkArguments(rt *hybrid.Runtime, dir string, arrays []Named) (names []string, err error) {
	if rt == nil || dir == "" {
		return nil, fmt.Errorf("%w: a checkpoint needs a runtime and a directory", hybrid.ErrInvalid)
	}
	for _, a := range arrays {
		switch {
		case a.write == nil:
			err = fmt.Errorf("%w: array %q is nil", hybrid.ErrInvalid, a.name)
		case !arrayName.MatchString(a.name):
			err = fmt.Errorf("%w: array name %q: use up to 60 letters, digits, '_', '-' and '.'", hybrid.ErrInvalid, a.name)
		case slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, a.name) }):
			err = fmt.Errorf("%w: two arrays are named %q", hybrid.ErrInvalid, a.name)
		}
		names = append(names, a.name)
	}
	return names, err
}

// begin makes the folder of a new checkpoint, with its state and the arrays' headers.
func begin(work *atomicfile.Folder, state []byte, arrays []Named) error {
	err := work.Begin()
	if err == nil {
		err = errors.Join(create(work, stateFile, state, 0), create(work, versionFile, []byte(version+"\n"), 0))
	}
	for i := 0; i < len(arrays) && err == nil; i++ {
		err = create(work, arrays[i].file(), arrays[i].header, arrays[i].bytes)
	}
	return err
}

// create writes a file with room for more bytes after the data. It has its whole
// length from the start: an NFS client that writes past a file's end also writes
// zeros over the rest of that page, where another rank's rows may be.
func create(work *atomicfile.Folder, name string, data []byte, more int64) error {
	file, err := work.Create(name)
	if err != nil {
		return err
	}
	if err = file.Truncate(int64(len(data)) + more); err == nil {
		_, err = file.Write(data)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// publish names the finished checkpoint, and then removes the older ones.
func publish(work *atomicfile.Folder, dir string) error {
	older, last, err := checkpoints(dir)
	if err != nil {
		return err
	}
	if err := work.Commit(fmt.Sprintf("checkpoint-%06d", last+1)); err != nil {
		return err
	}
	for _, name := range older {
		if path := filepath.Join(dir, name); ours(path) {
			atomicfile.RemoveFolder(path)
		}
	}
	return nil
}

// ours reports whether a folder holds what Save writes and nothing else. Other
// programs name their checkpoints in the same way.
func ours(folder string) bool {
	entries, err := os.ReadDir(folder)
	state := func(e fs.DirEntry) bool { return e.Name() == stateFile }
	foreign := func(e fs.DirEntry) bool {
		return !e.Type().IsRegular() || !state(e) && e.Name() != versionFile && filepath.Ext(e.Name()) != ".npy"
	}
	return err == nil && slices.ContainsFunc(entries, state) && !slices.ContainsFunc(entries, foreign)
}

// checkpoints lists the checkpoints in dir, the newest last, and gives its number.
func checkpoints(dir string) (names []string, last int, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	for _, e := range entries {
		if match := checkpointName.FindStringSubmatch(e.Name()); match == nil {
			continue
		} else if n, _ := strconv.Atoi(match[1]); n >= last {
			names, last = append(names, e.Name()), n
		} else {
			names = slices.Insert(names, 0, e.Name())
		}
	}
	return names, last, err
}

// Resume loads the last checkpoint in dir into state, which is a pointer or nil, and
// into the arrays, whatever number of ranks saved it. Each rank reads only its own
// rows. It reports false, and changes nothing, if there is none. Every rank calls it.
//
// All files are checked first, so a checkpoint of other shapes or types leaves the
// state and the arrays as they were. The state's type may have gained fields, which
// keep their values, or lost some, but not both.
func Resume(rt *hybrid.Runtime, dir string, state any, arrays ...Named) (found bool, err error) {
	if found, err = resume(rt, dir, state, arrays); err != nil {
		return false, fmt.Errorf("cluster: resuming from %s: %w", dir, err)
	}
	return found, nil
}

func resume(rt *hybrid.Runtime, dir string, state any, arrays []Named) (bool, error) {
	names, err := checkArguments(rt, dir, arrays)
	if rt == nil {
		return false, err
	}
	var all []string
	if err = cmp.Or(err, checkTarget(state)); err == nil {
		exact.Learn(state)
		all, _, err = checkpoints(dir)
	}
	if err := rt.Agree(fmt.Sprint("a search for a checkpoint of ", names), err); err != nil {
		return false, err
	}
	if len(all) == 0 {
		return false, rt.Agree("a directory with no checkpoint (all ranks must see the same one)", nil)
	}
	latest := filepath.Join(dir, all[len(all)-1])
	readers := make([]func() error, len(arrays))
	for i := 0; i < len(arrays) && err == nil; i++ {
		var file *os.File
		if file, err = os.Open(filepath.Join(latest, arrays[i].file())); err == nil {
			defer file.Close()
			readers[i], err = arrays[i].reader(file)
		}
	}
	if err = rt.Agree(all[len(all)-1], err); err == nil {
		err = rt.Agree("the reading of a checkpoint's state", readState(latest, state))
	}
	for i := 0; i < len(readers) && err == nil; i++ {
		err = readers[i]()
	}
	return true, err
}
