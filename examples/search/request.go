package main

import (
	"encoding/gob"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
)

func init() { // they cross the network
	gob.Register(&request{})
	gob.Register([]findings{})
}

// request is a job's input.
type request struct {
	Patterns   []string
	EveryMatch bool     // otherwise one a line is enough
	Names      []string // of the files, from the root
	Sizes      []int64

	// Each machine makes the rest for itself.
	mu      sync.Mutex
	matcher *matcher `checkpoint:"-"`
	folder  *folder  `checkpoint:"-"`
}

func newRequest(patterns []string, everyMatch bool, f *folder) *request {
	r := &request{Patterns: patterns, EveryMatch: everyMatch, folder: f}
	r.matcher = newMatcher(patterns)
	r.Names, r.Sizes = f.listing()
	return r
}

// prepare finds the request's files under root, if it has come from another machine.
// It can name no file that a search of root would not read.
func (r *request) prepare(root string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.folder != nil {
		return nil
	}
	own, _ := list(root) // what matters of its problems shows below
	byName := map[string]file{}
	for _, f := range own.files {
		byName[own.nameOf(f)] = f
	}
	same := &folder{root: root}
	for i, name := range r.Names {
		f := byName[name]
		if f.size != r.Sizes[i] {
			return fmt.Errorf("%s is not a copy of the folder being searched, which has %q with %d bytes: %w", root, name, r.Sizes[i], errors.ErrUnsupported)
		}
		same.add(f.path, f.size)
	}
	r.matcher, r.folder = newMatcher(r.Patterns), same
	return nil
}

// listing returns the files' names and sizes, which all of a folder's requests share.
func (f *folder) listing() ([]string, []int64) {
	if f.names == nil {
		for _, file := range f.files {
			f.names, f.sizes = append(f.names, f.nameOf(file)), append(f.sizes, file.size)
		}
	}
	return f.names, f.sizes
}

// nameOf returns a name that is the same in every copy of the folder, on any system.
func (f *folder) nameOf(file file) string {
	root := strings.TrimRight(f.root, string(filepath.Separator))
	return strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(file.path, root)), "/")
}
