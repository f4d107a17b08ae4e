package hybrid

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/device"
)

// selection is the devices that a user named. With none, Troika chooses.
type selection []wish

// wish is one name in a selection.
type wish struct {
	kind  device.Kind
	index int     // -1 for every device of the kind
	share float64 // -1 unless it is pinned
}

func (w wish) String() string {
	if w.index < 0 {
		return string(w.kind)
	}
	return fmt.Sprintf("%s:%d", w.kind, w.index)
}

func (w wish) matches(info device.Info) bool {
	return w.kind == info.Kind && (w.index < 0 || w.index == info.Index)
}

func (s selection) pinned() bool { return len(s) > 0 && s[0].share >= 0 }

// strict reports whether work must stay where the user put it.
func (s selection) strict() bool { return len(s) == 1 || s.pinned() }

func (s selection) wants(kind device.Kind) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(w wish) bool { return w.kind == kind })
}

// parseSelection reads a list such as "cpu,cuda:1" or "cpu=0.3,opencl=0.7".
func parseSelection(text string, kinds []device.Kind) (selection, error) {
	var s selection
	total := 0.0
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		w, err := parseWish(item, kinds)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s, func(v wish) bool { return v.kind == w.kind && (v.index == w.index || min(v.index, w.index) < 0) }) {
			return nil, invalid("%s is named twice", w)
		}
		if len(s) > 0 && s.pinned() != (w.share >= 0) {
			return nil, invalid("give a share to every device or to none")
		}
		s, total = append(s, w), total+w.share
	}
	if s.pinned() && (total == 0 || math.IsInf(total, 0)) {
		return nil, invalid("the shares add up to %v", total)
	}
	for i := 0; i < len(s) && s.pinned(); i++ {
		s[i].share /= total
	}
	return s, nil
}

func parseWish(item string, kinds []device.Kind) (wish, error) {
	name, share, pinned := strings.Cut(item, "=")
	kind, index, indexed := strings.Cut(strings.TrimSpace(name), ":")
	w := wish{kind: device.Kind(kind), index: -1, share: -1}
	if !slices.Contains(kinds, w.kind) {
		return w, invalid("unknown device %q; the kinds are %v", name, kinds)
	}
	var err error
	if indexed {
		if w.index, err = strconv.Atoi(index); err != nil || w.index < 0 || w.kind == device.CPU && w.index > 0 {
			return w, invalid("unknown device %q; `troika devices` lists their numbers", name)
		}
	}
	if pinned {
		if w.share, err = strconv.ParseFloat(strings.TrimSpace(share), 64); err != nil || w.share < 0 || math.IsNaN(w.share) {
			return w, invalid("the share of %s is %q, not a number such as 0.3", w, share)
		}
	}
	return w, nil
}
