package simdev

import (
	"slices"

	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/reduce"
)

// carried is the device's own copy of the values that jobs pass to each other.
type carried struct{ host, device []uint32 }

// upload takes a job's values, unless the device has them.
func (c *carried) upload(d *Device, job *launch.Job) error {
	if c.host != nil || job.Carry.Values == nil {
		return nil
	}
	if err := d.attempt("upload"); err != nil {
		return err
	}
	c.host, c.device = job.Carry.Values, slices.Clone(job.Carry.Values)
	return nil
}

// scalars returns a job's scalars, with the values that it loads.
func (c *carried) scalars(job *launch.Job) []uint64 {
	scalars := slices.Clone(job.Scalars)
	for i, from := range job.Carry.Loads {
		if from != 0 {
			copy(memory.BytesOf(scalars)[i*launch.ValueBytes:], memory.BytesOf(c.device[from:from+1]))
		}
	}
	return scalars
}

// store joins the results of a job's leaves, if it carries them.
func (c *carried) store(job *launch.Job, leaves []uint64) {
	k, stores := job.Kernel, job.Carry.Stores
	if len(stores) == 0 {
		return
	}
	var tree reduce.Tree
	tree.Reset(k.Results, k.SumsFloats())
	tree.AddLeaves(0, leaves)
	for n, word := range tree.Total()[:len(k.Results)] {
		for range reduce.Size(k.Results[n]) / launch.ValueBytes {
			c.device[stores[0]], word, stores = uint32(word), word>>32, stores[1:]
		}
	}
}
