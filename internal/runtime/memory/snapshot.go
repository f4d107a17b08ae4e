package memory

import (
	"bytes"
	"reflect"
	"unsafe"
)

// snapshot is an array that holds one value of a variable.
type snapshot struct {
	data  []byte
	array *Array
}

// Snapshot returns an array of one axis with a copy of data, which is a value of the variable
// behind a pointer and never changes. It is the same array for as long as the values given are equal.
func (m *Manager) Snapshot(variable any, elem reflect.Type, data []byte) (*Array, error) {
	m.snapshotMu.Lock()
	defer m.snapshotMu.Unlock()
	at := unsafe.SliceData(data)
	if s, ok := m.snapshots[variable]; ok && bytes.Equal(s.data, data) {
		return s.array, nil
	}
	a, err := m.Describe(elem, []int{len(data) / int(elem.Size())})
	if err == nil {
		err = a.AllocateCopy(unsafe.Pointer(at))
	}
	if err == nil {
		err = m.Register(a)
	}
	if err != nil {
		return nil, err
	}
	if m.snapshots == nil {
		m.snapshots = map[any]snapshot{}
	}
	m.snapshots[variable] = snapshot{data, a}
	return a, nil
}
