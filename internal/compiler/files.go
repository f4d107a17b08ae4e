package compiler

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/troika/troika/internal/compiler/decls/digest"
	"github.com/troika/troika/internal/io/atomicfile"
)

var leftovers = regexp.MustCompile(`^\.troikagen-\d+$`)

func (p *Package) path(name string) string { return filepath.Join(p.Dir, filepath.FromSlash(name)) }

// glob returns the names that match. Any trouble shows when a file is read.
func (p *Package) glob(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(p.Dir), pattern)
	return names
}

// Stale returns the names of the generated files that are missing, out of date
// or no longer needed. It is an error if a file of the user's is in the way.
func (p *Package) Stale() (names []string, err error) {
	candidates := append(slices.Collect(maps.Keys(p.Files)), constructorFile, testFile)
	candidates = slices.Concat(candidates, p.glob(subpackage+"/*"), p.glob(anyPart+"/*"))
	slices.Sort(candidates)
	for _, name := range slices.Compact(candidates) {
		want, needed := p.Files[name]
		have, err := os.ReadFile(p.path(name))
		switch ours := digest.Generated(have) || bytes.HasPrefix(have, []byte(attributesHeader)); {
		case err != nil && !needed:
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case needed && len(have) > 0 && !ours:
			return nil, fmt.Errorf("%s was not written by troikagen, which needs its name; move or delete it", p.path(name))
		case (needed || ours) && !bytes.Equal(want, bytes.ReplaceAll(have, []byte("\r\n"), []byte("\n"))): // git may add the \r
			names = append(names, name)
		}
	}
	return names, nil
}

// Write brings the generated files up to date, and touches none that already is.
func (p *Package) Write() error {
	names, err := p.Stale()
	if err != nil {
		return err
	}
	// The test sorts last, so it goes on failing until everything else is in place.
	for _, name := range names {
		if data, needed := p.Files[name]; needed {
			err = replace(p.path(name), data)
		} else {
			err = os.Remove(p.path(name))
		}
		if err != nil {
			return err
		}
	}
	for _, name := range names {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if entries, err := os.ReadDir(p.path(dir)); err != nil || len(entries) > 0 || os.Remove(p.path(dir)) != nil {
				break
			}
		}
	}
	return nil
}

// replace writes a file so that a build never sees half of it.
func replace(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return atomicfile.WriteFile(name, data, atomicfile.Options{Perm: 0o644, Leftovers: leftovers})
}
