package npy

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/troika/troika/hybrid"
)

const (
	suffix = ".npy" // of an archive's members
	// A member that claims over freeBytes, and over trustedRatio times the size of its archive,
	// is unpacked once to see that it holds so much.
	freeBytes, trustedRatio = 16 << 20, 4
)

// Names lists the arrays in a .npz archive, in its order.
func Names(path string) (names []string, err error) {
	err = withFile(path, func(file *os.File, size int64) error {
		members, err := membersOf(file, size)
		names = namesOf(members)
		return err
	})
	return names, err
}

// LoadNamed is [Load] for one of the arrays in a .npz archive.
func LoadNamed[T Element](rt *hybrid.Runtime, path, name string) (a *hybrid.Array[T], err error) {
	err = withFile(path, func(file *os.File, size int64) error {
		members, err := membersOf(file, size)
		if err != nil {
			return err
		}
		at := slices.Index(namesOf(members), name)
		if at < 0 {
			return fmt.Errorf("array %q: %w; the archive holds %.500s", name, fs.ErrNotExist, fmt.Sprintf("%q", namesOf(members)))
		}
		a, err = loadMember[T](rt, members[at], size)
		return err
	})
	return a, err
}

func isArchive(file io.ReaderAt) bool {
	start := make([]byte, 2)
	_, err := file.ReadAt(start, 0)
	return err == nil && bytes.Equal(start, []byte("PK"))
}

func membersOf(file io.ReaderAt, size int64) ([]*zip.File, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("%w: it is not a whole .npz archive: %w", ErrFormat, err)
	}
	// Appending to an archive can repeat a name. NumPy then reads the last.
	last := map[string]*zip.File{}
	for _, f := range archive.File {
		last[f.Name] = f
	}
	return slices.DeleteFunc(archive.File, func(f *zip.File) bool {
		return last[f.Name] != f || !strings.HasSuffix(f.Name, suffix) || strings.HasPrefix(f.Name, "__MACOSX/")
	}), nil
}

func namesOf(members []*zip.File) (names []string) {
	for _, f := range members {
		names = append(names, strings.TrimSuffix(f.Name, suffix))
	}
	return names
}

func loadOnlyMember[T Element](rt *hybrid.Runtime, file io.ReaderAt, size int64) (*hybrid.Array[T], error) {
	members, err := membersOf(file, size)
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		return nil, fmt.Errorf("%w: the archive holds no file whose name ends in %s", ErrFormat, suffix)
	}
	if len(members) > 1 {
		return nil, fmt.Errorf("%w: the archive holds %d arrays, %.500s; pick one with LoadNamed", ErrFormat, len(members), fmt.Sprintf("%q", namesOf(members)))
	}
	return loadMember[T](rt, members[0], size)
}

func loadMember[T Element](rt *hybrid.Runtime, f *zip.File, archiveSize int64) (a *hybrid.Array[T], err error) {
	if f.UncompressedSize64 > max(freeBytes, trustedRatio*uint64(archiveSize)) {
		err = withMember(f, func(io.Reader) error { return nil })
	}
	if err == nil {
		err = withMember(f, func(r io.Reader) (err error) {
			a, err = load[T](rt, r, int64(f.UncompressedSize64))
			return err
		})
	}
	if err != nil && a != nil {
		_ = a.Close() // it is new, so nothing else can be using it
		a = nil
	}
	return a, err
}

// withMember has use read the start of a member, and reads the rest, which checks its length and checksum.
func withMember(f *zip.File, use func(io.Reader) error) error {
	member, err := f.Open()
	if err != nil {
		return fmt.Errorf("%s: %w: %w", f.Name, ErrFormat, err)
	}
	defer member.Close()
	r := unpacker{member}
	if err = use(r); err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

// unpacker reads a member, and reports damage as ErrFormat.
type unpacker struct{ member io.Reader }

func (u unpacker) Read(p []byte) (int, error) {
	n, err := u.member.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: it is damaged, or holds less than it claims: %w", ErrFormat, err)
	}
	return n, err
}

// Member is an array with its name in an archive.
type Member struct {
	name  string
	write func(io.Writer) error
}

// Named returns an array as a member for [SaveNamed].
func Named[T Element](name string, a *hybrid.Array[T]) Member {
	return Member{name, func(w io.Writer) error { return write(w, a) }}
}

// SaveNamed writes arrays to a .npz archive, not compressed, as numpy.savez does. Like [Save],
// it leaves an earlier file as it was if it fails.
func SaveNamed(path string, members ...Member) error {
	return save(path, func(w io.Writer) error {
		archive, seen := zip.NewWriter(w), map[string]bool{}
		for _, m := range members {
			if !fs.ValidPath(m.name) || strings.Contains(m.name, `\`) || seen[m.name] {
				return fmt.Errorf("%w: the name %q is empty, is used twice or leads out of the archive", hybrid.ErrInvalid, m.name)
			}
			seen[m.name] = true
			member, err := archive.CreateHeader(&zip.FileHeader{Name: m.name + suffix, Method: zip.Store})
			if err == nil {
				err = m.write(member)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
		}
		return archive.Close()
	})
}
