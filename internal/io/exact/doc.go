// Package exact turns a Go value into JSON from which the same value comes back, or
// refuses it by the name of the field that cannot be kept.
//
// Plain data looks as it does from encoding/json, with unexported fields included.
// What JSON lacks is an object whose keys start with '$':
//
//	{"$float": "+Inf"}                 also "-Inf", and "NaN 7ff8000000000001" with its bits
//	{"$bytes": "/w=="}                 a string that is not UTF-8
//	{"$pairs": [[key, value], ...]}    a map whose keys cannot be an object's
//	{"$type": "[]int", "$value": v}    an interface that holds another type than JSON's own
//	{"$time": [s, ns], "$zone": ...}   a time whose zone RFC 3339 would lose
//	{"$value": v}                      the fields of a value whose marshaler would lose some
//	{"$to": v}                         a pointer to nil, or to another marked pointer
//	{"$id": 1, "$to": v}               a pointer, or with "$value" a slice or map, that others share
//	{"$ref": 1, "$at": ["f", 2]}       that one, or a pointer into it; with "$len", a slice
//	{"$block": 0}                      a slice of numbers, or a long string, that a [Message] carries as bytes
//
// Locks, and fields tagged `checkpoint:"-"`, are left out, and decoding leaves them
// alone. A field tagged `json:"-"` is left out if it cannot be kept, and is decoded
// only where the target's is zero. The capacity of a slice and the monotonic reading
// of a time are not kept.
//
// A region is the memory that one pointer, slice or map refers to. Regions that lie
// within another come back as parts of it.
package exact

// The keys of marked objects.
const (
	mark      = "$"
	floatKey  = "$float"
	bytesKey  = "$bytes"
	pairsKey  = "$pairs"
	typeKey   = "$type"
	gobKey    = "$gob"
	valueKey  = "$value"
	timeKey   = "$time"
	zoneKey   = "$zone"
	offsetKey = "$offset"
	fixedKey  = "$fixed"
	toKey     = "$to"
	idKey     = "$id"
	refKey    = "$ref"
	atKey     = "$at"
	lenKey    = "$len"
	blockKey  = "$block"
)

// A node is part of a document: nil, a bool, a string, a json.Number, a []node or an object.
type (
	node   = any
	object = map[string]node
)
