package check

import (
	"errors"
	"time"

	"github.com/troika/troika/device"
)

// CopyBandwidth returns the bytes that a device reads and writes in a second, at best, as its
// driver copies a buffer of so many bytes.
func CopyBandwidth(found device.Found, bytes int) (best float64, err error) {
	const samples, copies = 5, 20
	release := func(f func() error) { err = errors.Join(err, f()) }
	dev, err := found.Open()
	if err != nil {
		return 0, err
	}
	defer release(dev.Close)
	var buffers [2]device.Buffer
	for i := range buffers {
		if buffers[i], err = dev.Alloc(bytes); err != nil {
			return 0, err
		}
		defer release(buffers[i].Free)
	}
	queue, err := dev.NewQueue()
	if err != nil {
		return 0, err
	}
	defer release(queue.Close)
	if err := queue.Zero(buffers[0], 0, bytes); err != nil {
		return 0, err
	}
	for range samples {
		start := time.Now()
		for range copies {
			if err := queue.Copy(buffers[1], buffers[0], device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes}); err != nil {
				return 0, err
			}
		}
		if err := queue.Wait(); err != nil {
			return 0, err
		}
		best = max(best, 2*float64(bytes)*copies/max(time.Since(start), 1).Seconds())
	}
	return best, nil
}
