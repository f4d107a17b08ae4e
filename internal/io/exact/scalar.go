package exact

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

const nanPrefix = "NaN "

// encodeFloat reads the float's bits in place: converting a float32 would quiet a NaN.
func encodeFloat(p unsafe.Pointer, size int) node {
	var f float64
	var bits uint64
	if size == 32 {
		f, bits = float64(*(*float32)(p)), uint64(*(*uint32)(p))
	} else {
		f, bits = *(*float64)(p), *(*uint64)(p)
	}
	format := byte('f')
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return object{floatKey: nanPrefix + strconv.FormatUint(bits, 16)}
	case math.IsInf(f, 0):
		return object{floatKey: fmt.Sprint(f)}
	case abs != 0 && (abs < 1e-6 || abs >= 1e21):
		format = 'e'
	}
	return json.Number(strconv.FormatFloat(f, format, -1, size))
}

func decodeFloat(n node, p unsafe.Pointer, size int) bool {
	number, _ := n.(json.Number)
	text := string(number)
	if o, ok := n.(object); ok {
		text, _ = o[floatKey].(string)
	}
	f, err := strconv.ParseFloat(text, size)
	bits := math.Float64bits(f)
	if size == 32 {
		bits = uint64(math.Float32bits(float32(f)))
	}
	if hex, ok := strings.CutPrefix(text, nanPrefix); ok {
		bits, err = strconv.ParseUint(hex, 16, size)
		if size == 64 && !math.IsNaN(math.Float64frombits(bits)) { // it was a float32's
			bits = math.Float64bits(float64(math.Float32frombits(uint32(bits))))
		}
	}
	if size == 32 {
		*(*uint32)(p) = uint32(bits)
	} else {
		*(*uint64)(p) = bits
	}
	return err == nil
}

func number(i int) json.Number { return json.Number(strconv.Itoa(i)) }

func integer(n node) (int, bool) {
	text, _ := n.(json.Number)
	i, err := strconv.Atoi(string(text))
	return i, err == nil
}

// encodeTime writes RFC 3339 if that reads back the same here, as UTC and local times do.
func encodeTime(t time.Time) node {
	t = t.Round(0)
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999-07:00"} {
		if back, err := time.Parse(time.RFC3339, t.Format(layout)); err == nil && back == t { //nolint:staticcheck // the zones must be the same too
			return t.Format(layout)
		}
	}
	_, offset := t.Zone()
	start, end := t.ZoneBounds()
	fixed := start.IsZero() && end.IsZero() && t.Location() != time.UTC && t.Location() != time.Local
	return object{
		timeKey: []node{number(int(t.Unix())), number(t.Nanosecond())},
		zoneKey: t.Location().String(), offsetKey: number(offset), fixedKey: fixed,
	}
}

func decodeTime(n node) (time.Time, error) {
	if text, ok := n.(string); ok {
		return time.Parse(time.RFC3339, text)
	}
	o, _ := n.(object)
	parts, _ := o[timeKey].([]node)
	parts = append(parts, nil, nil)
	seconds, ok1 := integer(parts[0])
	nanoseconds, ok2 := integer(parts[1])
	offset, ok3 := integer(o[offsetKey])
	name, ok4 := o[zoneKey].(string)
	if !ok1 || !ok2 || !ok3 || !ok4 {
		return time.Time{}, fmt.Errorf("%s is not a time", describe(n))
	}
	t := time.Unix(int64(seconds), int64(nanoseconds))
	if o[fixedKey] == true {
		return t.In(time.FixedZone(name, offset)), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return t, err
	}
	return t.In(zone), nil
}

// describe shows the start of a node, for an error.
func describe(n node) string {
	text, _ := json.Marshal(n) // it was parsed from JSON
	if runes := []rune(string(text)); len(runes) > 60 {
		return string(runes[:60]) + "…"
	}
	return string(text)
}
