package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
)

// print writes a job's findings in order, and reports whether there were any.
func (f *folder) print(ctx context.Context, out *bufio.Writer, parts []findings, offsets bool) (found bool, problems []error) {
	slices.SortFunc(parts, func(a, b findings) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.From, b.From)) })
	p := printer{out: out, offsets: offsets, buffer: make([]byte, blockSize)}
	for len(parts) > 0 {
		if ctx.Err() != nil {
			return found, append(problems, ctx.Err())
		}
		n := 1
		for n < len(parts) && parts[n].File == parts[0].File {
			n++
		}
		if err := p.printFile(f.files[parts[0].File].path, parts[:n]); err != nil {
			problems = append(problems, err)
		}
		found, parts = p.found, parts[n:]
	}
	return found, problems
}

// printer copies what is not held from its file a block at a time, so that a line may
// be of any length.
type printer struct {
	out            *bufio.Writer // keeps its first error for Flush
	offsets, found bool

	path          string
	file          *os.File
	buffer, block []byte
	base          int64 // offset of block
	err           error
}

func (p *printer) printFile(path string, parts []findings) error {
	p.path, p.file, p.base, p.err = path, nil, -1, nil
	var printed int64
	for _, part := range parts {
		if p.err == nil && part.Problem != "" {
			p.err = errors.New(part.Problem)
		}
		for _, m := range part.matches {
			var text []byte
			if m.held {
				text, part.text = part.text[:m.length], part.text[m.length:]
			}
			if m.offset >= printed {
				printed = p.printMatch(m, text)
			}
		}
	}
	if p.file != nil {
		p.file.Close()
	}
	return p.err
}

// printMatch writes one line of output, and returns where its text ends.
func (p *printer) printMatch(m match, text []byte) (end int64) {
	p.found = true
	_, _ = p.out.WriteString(p.path)
	_ = p.out.WriteByte(':')
	if p.offsets {
		_, _ = p.out.Write(append(strconv.AppendInt(p.out.AvailableBuffer(), m.offset, 10), ':'))
	}
	switch end = m.offset + int64(m.length); {
	case m.held:
		_, _ = p.out.Write(text)
	case p.offsets:
		p.copyLine(m.offset, end)
	default:
		end = p.copyLine(p.lineStart(m.offset), math.MaxInt64)
	}
	_ = p.out.WriteByte('\n')
	return end
}

// load makes p.block the block that holds offset, and returns where in it that
// is, or its length past the end of the file.
func (p *printer) load(offset int64) int {
	if base := offset - offset%blockSize; base != p.base {
		if p.file == nil && p.err == nil {
			p.file, p.err = os.Open(p.path)
		}
		n, err := p.file.ReadAt(p.buffer, base) // a nil file gives an error
		if !errors.Is(err, io.EOF) {
			p.err = cmp.Or(p.err, err)
		}
		p.base, p.block = base, p.buffer[:n]
	}
	return min(int(offset-p.base), len(p.block))
}

func (p *printer) lineStart(offset int64) int64 {
	for ; offset > 0; offset = p.base {
		end := min(p.load(offset-1)+1, len(p.block))
		if i := bytes.LastIndexByte(p.block[:end], '\n'); i >= 0 {
			return p.base + int64(i) + 1
		}
	}
	return 0
}

// copyLine writes from an offset up to a limit, a newline or the end of the
// file, and returns where it stopped.
func (p *printer) copyLine(from, limit int64) int64 {
	for from < limit {
		start := p.load(from)
		text := p.block[start:]
		text, _, ended := bytes.Cut(text[:min(int64(len(text)), limit-from)], []byte{'\n'})
		_, _ = p.out.Write(text)
		if from += int64(len(text)); ended || len(text) == 0 {
			break
		}
	}
	return from
}
