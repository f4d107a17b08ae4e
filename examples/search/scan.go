package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/troika/troika/schedule"
)

const (
	blockSize = 16 << 10  // bytes of a file in one elementary task
	readSize  = 256 << 10 // bytes read at once
	holdLimit = 128 << 20 // bytes of output kept in memory; the rest is read again
)

// folder numbers the blocks of all its files from 0.
type folder struct {
	root   string
	files  []file
	blocks uint64
	held   atomic.Int64 // bytes of output in findings

	names []string // made by listing
	sizes []int64
}

type file struct {
	path  string
	size  int64
	first uint64 // its first block
}

func (f *folder) add(path string, size int64) {
	f.files = append(f.files, file{path, size, f.blocks})
	f.blocks += uint64((size + blockSize - 1) / blockSize)
}

// list finds the regular files under root that are not empty. Like grep -r it
// follows no symbolic link but root itself, and carries on past errors.
func list(root string) (f *folder, problems []error) {
	f = &folder{root: root}
	var walk func(path string, info fs.FileInfo, err error)
	walk = func(path string, info fs.FileInfo, err error) {
		switch {
		case err != nil:
		case info.IsDir():
			var entries []fs.DirEntry
			entries, err = os.ReadDir(path)
			const separator = string(filepath.Separator)
			for _, e := range entries {
				info, err := e.Info()
				walk(strings.TrimRight(path, separator)+separator+e.Name(), info, err)
			}
		case info.Mode().IsRegular() && info.Size() > 0:
			f.add(path, info.Size())
		}
		if err != nil {
			problems = append(problems, err)
		}
	}
	info, err := os.Stat(root)
	walk(root, info, err)
	return f, problems
}

// match is a pattern's place in a file or, if held, that of the text to print.
type match struct {
	offset int64
	length int32
	held   bool
}

// findings is what one chunk found in one file.
type findings struct {
	File    int
	From    int64
	Problem string // with reading the file

	matches []match
	text    []byte // of the held matches, one after another
}

// fits reports whether the findings, which may be another machine's, can be printed.
func (f *findings) fits(in *folder) bool {
	held := 0
	for _, m := range f.matches {
		if m.offset < 0 || m.length < 0 {
			return false
		} else if m.held {
			held += int(m.length)
		}
	}
	return f.File >= 0 && f.File < len(in.files) && held == len(f.text)
}

// dropText has the printer read the matches from the file again.
func (f *findings) dropText() {
	f.text = nil
	for i := range f.matches {
		f.matches[i].held = false
	}
}

// scanner is a worker that searches blocks.
type scanner struct {
	name   string
	root   string // of this machine's copy of the folder
	buffer []byte
}

func (s *scanner) Name() string { return s.name }

// Run returns the matches that start in the chunk's blocks, wherever they end. A
// file that cannot be read is a finding, so that the search goes on as grep's would.
func (s *scanner) Run(ctx context.Context, c schedule.Chunk) (any, error) {
	r := c.Input.(*request)
	if err := r.prepare(s.root); err != nil {
		return nil, err
	}
	files := r.folder.files
	var all []findings
	i := sort.Search(len(files), func(i int) bool { return files[i].first > c.Lo }) - 1
	for ; i < len(files) && files[i].first < c.Hi && ctx.Err() == nil; i++ {
		f := files[i]
		found := findings{File: i, From: int64(max(c.Lo, f.first)-f.first) * blockSize}
		if err := s.scan(ctx, r, f.path, &found, min(int64(c.Hi-f.first)*blockSize, f.size)); err != nil {
			found.Problem = err.Error()
		}
		if found.matches != nil || found.Problem != "" {
			all = append(all, found)
		}
	}
	return all, ctx.Err()
}

func (s *scanner) scan(ctx context.Context, r *request, path string, found *findings, to int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	m := r.matcher
	s.buffer = slices.Grow(s.buffer, readSize+m.longest)
	for from := found.From; from < to && ctx.Err() == nil; from += readSize {
		own := int(min(to-from, readSize))
		n, err := f.ReadAt(s.buffer[:own+m.longest-1], from)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		before := len(found.text)
		r.collect(s.buffer[:n], min(own, n), from, found)
		r.folder.held.Add(int64(len(found.text) - before))
	}
	return nil
}

// collect adds the matches that start in text[:own]; text lies at base in its file.
func (r *request) collect(text []byte, own int, base int64, found *findings) {
	room := r.folder.held.Load() < holdLimit
	for at := 0; at < own; at++ {
		var length int
		if at, length = r.matcher.next(text, at, own); length == 0 {
			return
		}
		// Overlapping matches are all kept: which of them grep reports depends
		// on earlier chunks.
		start, end, hold := at, at+length, room && length <= 256
		if !r.EveryMatch {
			rest := bytes.IndexByte(text[at:], '\n')
			if rest < 0 {
				found.matches = append(found.matches, match{offset: base + int64(at)})
				return
			}
			at += rest
			start, end = bytes.LastIndexByte(text[:start], '\n')+1, at
			hold = room && (start > 0 || base == 0)
		}
		found.matches = append(found.matches, match{base + int64(start), int32(end - start), hold})
		if hold {
			found.text = append(found.text, text[start:end]...)
		}
	}
}
