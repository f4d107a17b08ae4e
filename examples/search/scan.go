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

	"github.com/troika/troika/schedule"
)

const (
	blockSize = 16 << 10  // bytes of a file in one elementary task
	readSize  = 256 << 10 // bytes read at once
)

// folder numbers the blocks of all its files from 0.
type folder struct {
	files  []file
	blocks uint64
}

type file struct {
	path  string
	size  int64
	first uint64 // its first block
}

// list finds the regular files under root that are not empty. Like grep -r it
// follows no symbolic link but root itself, and carries on past errors.
func list(root string) (f *folder, problems []error) {
	f = &folder{}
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
			f.files = append(f.files, file{path, info.Size(), f.blocks})
			f.blocks += uint64((info.Size() + blockSize - 1) / blockSize)
		}
		if err != nil {
			problems = append(problems, err)
		}
	}
	info, err := os.Stat(root)
	walk(root, info, err)
	return f, problems
}

type match struct {
	offset int64
	length int
}

// findings is what one chunk found in one file.
type findings struct {
	file    int
	from    int64
	matches []match
	err     error
}

// scanner is a worker that searches blocks.
type scanner struct {
	name       string
	folder     *folder
	everyMatch bool // otherwise one a line is enough
	buffer     []byte
}

func (s *scanner) Name() string { return s.name }

// Run returns the matches that start in the chunk's blocks, wherever they end. A
// file that cannot be read is a finding, since no other worker would do better.
func (s *scanner) Run(ctx context.Context, c schedule.Chunk) (any, error) {
	files := s.folder.files
	var all []findings
	i := sort.Search(len(files), func(i int) bool { return files[i].first > c.Lo }) - 1
	for ; i < len(files) && files[i].first < c.Hi && ctx.Err() == nil; i++ {
		f := files[i]
		found := findings{file: i, from: int64(max(c.Lo, f.first)-f.first) * blockSize}
		found.matches, found.err = s.scan(ctx, c.Input.(*matcher), f.path, found.from, min(int64(c.Hi-f.first)*blockSize, f.size))
		if found.matches != nil || found.err != nil {
			all = append(all, found)
		}
	}
	return all, ctx.Err()
}

func (s *scanner) scan(ctx context.Context, m *matcher, path string, from, to int64) (matches []match, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	s.buffer = slices.Grow(s.buffer, readSize+m.longest)
	for ; from < to && ctx.Err() == nil; from += readSize {
		own := int(min(to-from, readSize))
		n, err := f.ReadAt(s.buffer[:own+m.longest-1], from)
		if err != nil && !errors.Is(err, io.EOF) {
			return matches, err
		}
		text := s.buffer[:n]
		for at := 0; at < min(own, n); at++ {
			var length int
			if at, length = m.next(text, at, min(own, n)); length == 0 {
				break
			}
			// Overlapping matches are all kept: which of them grep reports
			// depends on earlier chunks.
			matches = append(matches, match{from + int64(at), length})
			if !s.everyMatch {
				rest := bytes.IndexByte(text[at:], '\n')
				if rest < 0 {
					break
				}
				at += rest
			}
		}
	}
	return matches, nil
}
