package accelerators

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/errs"
)

// Selection is the devices that a user named. With none, Troika chooses.
type Selection []named

// named is one name in a selection.
type named struct {
	kind  device.Kind
	index int     // or everyIndex
	share float64 // or unpinned
}

const everyIndex, unpinned = -1, -1

func (n named) String() string {
	if n.index == everyIndex {
		return string(n.kind)
	}
	return fmt.Sprintf("%s:%d", n.kind, n.index)
}

func (n named) matches(info device.Info) bool {
	return n.kind == info.Kind && (n.index == everyIndex || n.index == info.Index)
}

func (n named) overlaps(other named) bool {
	return n.kind == other.kind && (n.index == other.index || n.index == everyIndex || other.index == everyIndex)
}

// Pinned reports whether the user gave the shares.
func (s Selection) Pinned() bool { return len(s) > 0 && s[0].share != unpinned }

// Strict reports whether work must stay where the user put it.
func (s Selection) Strict() bool { return len(s) == 1 || s.Pinned() }

// Wants reports whether a kind of device may work.
func (s Selection) Wants(kind device.Kind) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(n named) bool { return n.kind == kind })
}

// pins gives each site its pinned share. Devices named together divide theirs equally.
func (s Selection) pins(open []*Device) []float64 {
	if !s.Pinned() {
		return nil
	}
	shares := make([]float64, 1+len(open))
	for _, n := range s {
		var sites []int
		if n.kind == device.CPU {
			sites = []int{0}
		}
		for _, d := range open {
			if n.matches(d.Info) {
				sites = append(sites, d.Site)
			}
		}
		for _, site := range sites {
			shares[site] = n.share / float64(len(sites))
		}
	}
	return shares
}

// parseSelection reads a list such as "cpu,cuda:1" or "cpu=0.3,opencl=0.7".
func parseSelection(text string, kinds []device.Kind) (Selection, error) {
	var s Selection
	total := 0.0
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		n, err := parseName(item, kinds)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s, n.overlaps) {
			return nil, errs.Invalid("%s is named twice", n)
		}
		if len(s) > 0 && s.Pinned() != (n.share != unpinned) {
			return nil, errs.Invalid("give a share to every device or to none")
		}
		s, total = append(s, n), total+n.share
	}
	if !s.Pinned() {
		return s, nil
	}
	if total == 0 || math.IsInf(total, 0) {
		return nil, errs.Invalid("the shares add up to %v", total)
	}
	for i := range s {
		s[i].share /= total
	}
	return s, nil
}

func parseName(item string, kinds []device.Kind) (n named, err error) {
	name, share, pinned := strings.Cut(item, "=")
	kind, index, indexed := strings.Cut(strings.TrimSpace(name), ":")
	n = named{kind: device.Kind(kind), index: everyIndex, share: unpinned}
	if !slices.Contains(kinds, n.kind) {
		return n, errs.Invalid("unknown device %q; the kinds are %v", name, kinds)
	}
	if indexed {
		n.index, err = strconv.Atoi(index)
		if err != nil || n.index < 0 || n.kind == device.CPU && n.index > 0 {
			return n, errs.Invalid("unknown device %q; `troika devices` lists their numbers", name)
		}
	}
	if pinned {
		n.share, err = strconv.ParseFloat(strings.TrimSpace(share), 64)
		if err != nil || n.share < 0 || math.IsNaN(n.share) {
			return n, errs.Invalid("the share of %s is %q, not a number such as 0.3", n, share)
		}
	}
	return n, nil
}
