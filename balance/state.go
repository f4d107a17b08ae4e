package balance

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// ErrState reports saved state that is damaged or of another version. Discard it:
// the Balancer learns the split again.
var ErrState = errors.New("balance: unusable saved state")

const (
	header = "troika balance 1\n"

	maxStateBytes   = 16 << 20
	maxStateDevices = 256
)

// MarshalBinary returns what the Balancer has learned: a version line, the table
// and a checksum.
func (b *Balancer) MarshalBinary() ([]byte, error) {
	body, err := json.Marshal(&b.memory)
	if err != nil {
		return nil, fmt.Errorf("balance: saving state: %w", err)
	}
	data := append([]byte(header), body...)
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

// UnmarshalBinary replaces all that the Balancer knows with what MarshalBinary
// returned. The devices must have the indices that they had then. On an error,
// which wraps [ErrState], the Balancer is unchanged. It accepts at most 16 MiB and
// 256 devices.
func (b *Balancer) UnmarshalBinary(data []byte) error {
	end := len(data) - crc32.Size
	switch {
	case len(data) > maxStateBytes:
		return fmt.Errorf("%w: larger than %d bytes", ErrState, maxStateBytes)
	case end < len(header) || !bytes.HasPrefix(data, []byte(header)):
		return fmt.Errorf("%w: it does not start with %q", ErrState, header)
	case crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]):
		return fmt.Errorf("%w: wrong checksum", ErrState)
	}
	var m memory
	if err := json.Unmarshal(data[len(header):end], &m); err != nil {
		return fmt.Errorf("%w: %w", ErrState, err)
	}
	if !m.valid() {
		return fmt.Errorf("%w: a value is out of range", ErrState)
	}
	for _, c := range m.Classes {
		c.due = true
	}
	*b = Balancer{memory: m}
	return nil
}

func (m *memory) valid() bool {
	if m.Devices < 0 || m.Devices > maxStateDevices || min(m.Variance, m.Samples, m.MovedSeconds, m.MovedPoints) < 0 {
		return false
	}
	size := 0.0
	for _, c := range m.Classes {
		if c == nil || c.Size <= size || c.Size < minSize || c.Size > maxSize {
			return false
		}
		size = c.Size
		for _, e := range c.Entries {
			if e == nil || !e.valid(m) {
				return false
			}
		}
	}
	return true
}

func (e *entry) valid(m *memory) bool {
	if len(e.Shares) != m.Devices || len(e.Seconds) != m.Devices || !whole(e.Shares) ||
		e.Count < 1 || e.Count > window || e.Extra < 0 || e.Seen < 0 || e.Seen > m.Clock {
		return false
	}
	for d, t := range e.Seconds {
		if t < 0 || (t > 0) != (e.Shares[d] > 0) {
			return false
		}
	}
	return true
}
