// Package balance splits a loop among devices: timings in, shares out.
package balance

import (
	"encoding/json"
	"errors"
	"fmt"
)

// ErrState reports saved state that is damaged or of another version.
var ErrState = errors.New("balance: unusable saved state")

// Balancer learns the split of one loop. The zero value is ready to use. It is
// not safe for concurrent use.
type Balancer struct {
	speed, shares []float64
	size          float64
}

// Ask returns the split for the next round.
func (b *Balancer) Ask(p Problem) Plan {
	for len(b.speed) < len(p.Limits) {
		b.speed = append(b.speed, 0)
	}
	for len(b.shares) < len(p.Limits) {
		b.shares = append(b.shares, 0)
	}
	b.size = p.Size
	top, sum := 1.0, 0.0
	for _, s := range b.speed {
		top = max(top, s)
	}
	for d, limit := range p.Limits {
		b.shares[d] = 0
		if limit > 0 {
			b.shares[d] = b.speed[d]
			if b.speed[d] == 0 {
				b.shares[d] = top
			}
		}
		sum += b.shares[d]
	}
	plan := Plan{Shares: b.shares[:len(p.Limits)], Only: -1, Changed: true}
	for d := range plan.Shares {
		if sum > 0 {
			b.shares[d] /= sum
		}
		if b.shares[d] == 1 {
			plan.Only = d
		}
	}
	return plan
}

// Tell reports the round that ran under the latest Plan. It may be left out for
// rounds that were not timed.
func (b *Balancer) Tell(r Round) {
	if r.Shares == nil {
		r.Shares = b.shares
	}
	for d := range min(len(r.Seconds), len(r.Shares), len(b.speed)) {
		if r.Shares[d] > 0 && r.Seconds[d] > 0 {
			b.speed[d] = r.Shares[d] * b.size / r.Seconds[d]
		}
	}
}

// MarshalBinary returns what the Balancer has learned.
func (b *Balancer) MarshalBinary() ([]byte, error) { return json.Marshal(b.speed) }

// UnmarshalBinary restores what MarshalBinary returned.
func (b *Balancer) UnmarshalBinary(data []byte) error {
	var speed []float64
	if err := json.Unmarshal(data, &speed); err != nil {
		return fmt.Errorf("%w: %w", ErrState, err)
	}
	*b = Balancer{speed: speed}
	return nil
}
