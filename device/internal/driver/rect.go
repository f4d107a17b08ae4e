package driver

import (
	"errors"
	"fmt"
	"math"

	"github.com/troika/troika/device"
)

// hostSize stands for the size of host memory, which only the caller knows.
const hostSize = math.MaxInt

// checkRect refuses a copy that leaves its buffers. It returns the same copy
// with no rows if it is empty, and as one row if it has no gaps.
func checkRect(r device.Rect, dstSize, srcSize int) (device.Rect, error) {
	if r.Width >= 0 && r.Rows >= 0 && (r.Width == 0 || r.Rows == 0) {
		return device.Rect{}, nil
	}
	fits := func(offset, pitch, size int) bool {
		return r.Width > 0 && offset >= 0 && offset <= size-r.Width &&
			(r.Rows == 1 || r.Rows > 1 && pitch >= r.Width && r.Rows-1 <= (size-r.Width-offset)/pitch)
	}
	if !fits(r.DstOffset, r.DstPitch, dstSize) || !fits(r.SrcOffset, r.SrcPitch, srcSize) {
		return r, fmt.Errorf("copy %+v leaves its buffer, or has rows that overlap", r)
	}
	if r.Rows == 1 || r.SrcPitch == r.Width && r.DstPitch == r.Width {
		r.Width, r.Rows = r.Width*r.Rows, 1
		r.SrcPitch, r.DstPitch = r.Width, r.Width
	}
	return r, nil
}

// overlaps reports whether a copy within one buffer writes what it reads.
func overlaps(r device.Rect) bool {
	for i, j := 0, 0; i < r.Rows && j < r.Rows; {
		src, dst := r.SrcOffset+i*r.SrcPitch, r.DstOffset+j*r.DstPitch
		switch {
		case src+r.Width <= dst:
			i++
		case dst+r.Width <= src:
			j++
		default:
			return true
		}
	}
	return false
}

// part returns some rows of r, and some bytes of each.
func part(r device.Rect, row, rows, column, width int) device.Rect {
	r.SrcOffset += row*r.SrcPitch + column
	r.DstOffset += row*r.DstPitch + column
	r.Rows, r.Width = rows, width
	return r
}

// copyRect queues a copy, row by row if the driver insists.
func copyRect(s Stream, dst, src Place, r device.Rect) error {
	return byRowsIfNeeded(r, func(r device.Rect) error { return s.Copy(dst, src, r) })
}

// byRowsIfNeeded calls move with r and, if that returns ErrShape, with each of its rows.
func byRowsIfNeeded(r device.Rect, move func(device.Rect) error) error {
	err := move(r)
	if !errors.Is(err, ErrShape) {
		return err
	}
	for row := range r.Rows {
		if err := move(part(r, row, 1, 0, r.Width)); err != nil {
			return err
		}
	}
	return nil
}
