package exact

import (
	"bytes"
	"container/list"
	"encoding/gob"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	oldrand "math/rand"
	"math/rand/v2"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"
	"unsafe"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// into sends a value to target, as a file or as a message.
func into(t require.TestingT, value, target any) {
	text, err := Marshal("state", value)
	require.NoError(t, err)
	require.NoError(t, Unmarshal("state", text, target), string(text))
}

func trip[T any](t require.TestingT, value T) (back T) {
	into(t, &value, &back)
	return back
}

// same is reflect.DeepEqual with floats compared by their bits, for values with no cycles.
func same(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return a.IsValid() == b.IsValid() && !a.IsValid()
	}
	a, b = addressable(a), addressable(b)
	switch a.Kind() {
	case reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128:
		bits := func(v reflect.Value) []byte { return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size()) }
		return bytes.Equal(bits(a), bits(b))
	case reflect.Pointer, reflect.Interface:
		return same(a.Elem(), b.Elem())
	case reflect.Struct:
		for i := range a.NumField() {
			if !same(fieldAt(a, []int{i}), fieldAt(b, []int{i})) {
				return false
			}
		}
		return true
	case reflect.Slice, reflect.Array, reflect.Map:
		if a.Len() != b.Len() || a.Kind() != reflect.Array && a.IsNil() != b.IsNil() {
			return false
		}
		for key, x := range a.Seq2() {
			found := false
			for other, y := range b.Seq2() {
				found = found || same(key, other) && same(x, y)
			}
			if !found {
				return false
			}
		}
		return true
	}
	return a.Equal(b)
}

//nolint:unused // fill sets the fields
type Inner struct {
	Step  int
	count uint64
}

//nolint:unused // fill sets the fields
type everything struct {
	Inner
	*hidden
	Step   int8 `json:"step,omitempty"`
	f32    float32
	f64    []float64
	c      [2]complex64
	text   string
	data   []byte
	byName map[string]*int64
	byInt  map[int16][]bool
	byPair map[[2]float64]struct{}
	twice  **string
	held   any
	behind *any
	Tagged uint64 `json:"$id,string"`
}

//nolint:unused // fill sets the fields
type hidden struct{ z complex128 }

// fill gives v a random value, in which floats and strings have any bits.
func fill(t *rapid.T, v reflect.Value, depth int) {
	size := func() int { return rapid.IntRange(-1, max(2-depth/2, -1)).Draw(t, "size") }
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, "bool"))
	case reflect.String:
		v.SetString(rapid.SampledFrom([]string{"", "a", "\xff\x00", "$ref", "<\u2028>", "\ufffd"}).Draw(t, "string"))
	case reflect.Struct:
		for i := range v.NumField() {
			fill(t, fieldAt(v, []int{i}), depth)
		}
	case reflect.Pointer:
		if size() >= 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(t, v.Elem(), depth+1)
		}
	case reflect.Interface:
		if size() >= 0 {
			sample := rapid.SampledFrom([]any{0, 0.0, float32(0), uint64(0), "", false, []any{}, []byte{}, map[string]any{}, map[any]int{}, new(any), new(int), [1]any{}}).Draw(t, "type")
			held := reflect.New(reflect.TypeOf(sample)).Elem()
			fill(t, held, depth+1)
			v.Set(held)
		}
	case reflect.Slice, reflect.Array:
		if n := size(); v.Kind() == reflect.Slice && n >= 0 {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			fill(t, v.Index(i), depth+1)
		}
	case reflect.Map:
		for i := range size() + 1 {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(t, key, depth+1)
			fill(t, value, depth+1)
			if i == 0 {
				v.Set(reflect.MakeMap(v.Type()))
			} else if key.Comparable() {
				v.SetMapIndex(key, value)
			}
		}
	default:
		edges := rapid.SampledFrom([]uint64{1 << 63, 1 << 31, 0x7ff0 << 48, 0xfff0 << 48, 0x7ff0<<48 + 1, 0x7f800001, 1<<53 + 1, math.MaxUint64})
		words := [2]uint64(rapid.SliceOfN(rapid.OneOf(edges, rapid.Uint64()), 2, 2).Draw(t, "bits"))
		v.Set(reflect.NewAt(v.Type(), unsafe.Pointer(&words)).Elem())
	}
}

func TestEveryBitComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want, got, sent everything
		fill(t, reflect.ValueOf(&want).Elem(), 0)
		fill(t, reflect.ValueOf(&got).Elem(), 0)
		into(t, want, &got)
		require.True(t, same(reflect.ValueOf(want), reflect.ValueOf(got)), "%#v\n%#v", want, got)

		m, err := NewMessage("state", want)
		require.NoError(t, err)
		require.NoError(t, m.Unmarshal("state", &sent))
		require.True(t, same(reflect.ValueOf(want), reflect.ValueOf(sent)), "%#v\n%#v", want, sent)
	})
}

func TestPlainDataLooksLikeEncodingJSON(t *testing.T) {
	type Base struct{ Step int }
	state := struct {
		Base
		Time  float64 `json:"t"`
		When  time.Time
		Big   *big.Int
		Data  []byte
		Names map[int]any
	}{Base{3}, 0.25, time.Unix(5, 6).UTC(), big.NewInt(7), []byte{8}, map[int]any{9: []any{"a", 1e-9, nil}}}
	want, err := json.Marshal(state)
	require.NoError(t, err)
	got, err := Marshal("state", state)
	require.NoError(t, err)
	require.JSONEq(t, string(want), string(got))
}

func TestTypesOfTheStandardLibrary(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	now := time.Now().Round(0)
	for _, when := range []time.Time{{}, now, now.UTC(), now.In(berlin), now.In(time.FixedZone("CET", 3601)), now.AddDate(20000, 0, 0)} {
		got := trip(t, when)
		require.True(t, got.Equal(when))
		require.Equal(t, when.AddDate(0, 6, 0).String(), got.AddDate(0, 6, 0).String())
		require.Equal(t, when.Location().String(), trip(t, when.Location()).String())
	}
	require.Equal(t, now, trip(t, now))

	third := new(big.Float).SetPrec(200).Quo(big.NewFloat(1), big.NewFloat(3))
	for _, v := range []any{
		new(big.Int).Lsh(big.NewInt(-3), 200), third, big.NewRat(1, 3), json.RawMessage(`{"b": 1,  "$a":2}`), netip.MustParseAddr("::1"),
		regexp.MustCompile("a+"), bytes.NewBufferString("abc"), json.Number("1.0"),
	} {
		got := reflect.New(reflect.TypeOf(v))
		into(t, v, got.Interface())
		require.Equal(t, v, got.Elem().Interface())
	}

	var counter atomic.Int64
	counter.Store(5)
	require.EqualValues(t, 5, trip(t, &counter).Load())

	for _, r := range []interface{ Uint64() uint64 }{rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewChaCha8([32]byte{3})), oldrand.New(oldrand.NewSource(4))} {
		r.Uint64()
		got := trip(t, r)
		for range 100 {
			require.Equal(t, r.Uint64(), got.Uint64())
		}
	}
}

// rounded has a marshaler that loses its fraction, and cannot save its function.
type rounded struct {
	x   float64
	log func()
}

func (r rounded) MarshalJSON() ([]byte, error)     { return json.Marshal(math.Round(r.x)) }
func (r *rounded) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &r.x) }

func TestMarshalersAreUsedOnlyIfTheyLoseNothing(t *testing.T) {
	require.Equal(t, 1.5, trip(t, rounded{x: 1.5}).x)
	got := rounded{log: func() {}}
	into(t, rounded{2, func() {}}, &got)
	require.Equal(t, 2.0, got.x)
	require.NotNil(t, got.log)

	type stamped struct {
		time.Time
		Step int
	}
	require.Equal(t, stamped{time.Unix(9, 0), 4}, trip(t, stamped{time.Unix(9, 0), 4}))
}

func TestSharedMemoryStaysShared(t *testing.T) {
	type graph struct {
		part    []int
		best    *int
		all     []int
		a, b    map[string]int
		rng     *rand.Rand
		source  rand.PCG
		self    *graph
		queue   *list.List
		p, q    *int
		wrapped any
	}
	g := &graph{all: []int{1, 2, 3, 4}, a: map[string]int{}, queue: list.New(), p: new(5), q: new(6)}
	g.part, g.best, g.b, g.rng, g.self, g.wrapped = g.all[1:3], &g.all[3], g.a, rand.New(&g.source), g, g.all
	g.queue.PushBack(7)
	g.queue.PushBack(8)
	for _, got := range []*graph{{}, {all: make([]int, 9), part: []int{0}, p: new(0)}} {
		got.q = got.p
		into(t, g, got)
		require.Equal(t, g, got)
		require.Same(t, got, got.self)
		require.Same(t, &got.all[1], &got.part[0])
		require.Same(t, &got.all[3], got.best)
		require.Same(t, &got.all[0], &got.wrapped.([]int)[0])
		require.Equal(t, 8, got.queue.Front().Next().Value)
		got.a["new"] = 1
		require.Len(t, got.b, 1)
		got.rng.Uint64()
		require.NotEqual(t, g.source, got.source)
	}
}

func TestTargetsKeepTheirPointersAndWhatIsLeftOut(t *testing.T) {
	type state struct {
		Step    *int
		Any     any
		mu      sync.Mutex
		out     *os.File `checkpoint:"-"`
		Log     func()   `json:"-"`
		Best    float64  `json:"-"`
		Verbose int      `json:"-"`
	}
	type private struct{ n int }
	step, held := 0, private{}
	got := state{Step: &step, Any: &held, out: os.Stdout, Log: func() {}, Verbose: 2}
	Learn(&got)
	saved := state{Step: new(3), Any: &private{4}, out: os.Stderr, Log: func() {}, Best: math.Inf(1), Verbose: 1}
	saved.mu.Lock()
	into(t, &saved, &got)
	require.Equal(t, []any{3, 4, os.Stdout, math.Inf(1), 2}, []any{step, held.n, got.out, got.Best, got.Verbose})
	require.NotNil(t, got.Log)
	require.True(t, got.mu.TryLock())
}

type registered struct {
	Public  int
	private float64
}

func TestTypesThatGobKnows(t *testing.T) {
	gob.Register(registered{})
	want := []any{registered{1, 2}, &registered{3, 4}, (*registered)(nil)}
	require.Equal(t, want, trip(t, want))
}

func TestRefusalsNameTheField(t *testing.T) {
	type unknown struct{ X int }
	type link struct{ next *link }
	var chain *link
	for range maxDepth {
		chain = &link{chain}
	}
	data := make([]int, 4)
	for want, value := range map[string]any{
		"state.step: unsupported type func()":        struct{ step func() }{func() {}},
		"state.a[1].C: unsupported type chan":        struct{ a []struct{ C chan int } }{[]struct{ C chan int }{{}, {make(chan int)}}},
		"state[log]: unsupported type os.File":       map[string]*os.File{"log": os.Stdout},
		"state.p: unsupported type unsafe.Pointer":   struct{ p unsafe.Pointer }{unsafe.Pointer(&data)},
		"state.V: it holds a exact.unknown":          struct{ V any }{unknown{}},
		"state.err: it holds a *errors.errorString":  struct{ err error }{errors.New("")},
		"state.b: it shares part of its memory with": struct{ a, b []int }{data[:3], data[1:]},
		"state.log: unsupported type":                rounded{1.5, func() {}},
		".next: it is nested too deep":               chain,
	} {
		_, err := Marshal("state", value)
		require.ErrorContains(t, err, want)
	}
}

func TestAnotherType(t *testing.T) {
	text, err := Marshal("state", struct {
		step int
		Seed uint64
	}{300, 1<<63 + 1})
	require.NoError(t, err)
	gained := struct{ Step, Seed, Extra uint64 }{Extra: 9}
	require.NoError(t, Unmarshal("state", text, &gained))
	require.Equal(t, struct{ Step, Seed, Extra uint64 }{300, 1<<63 + 1, 9}, gained)
	var lost struct{ Step int }
	require.NoError(t, Unmarshal("state", text, &lost))
	require.Equal(t, 300, lost.Step)

	for want, target := range map[string]any{
		"no Steps was saved": &struct{ Seed, Steps uint64 }{},
		"state.Step: 300 was saved": &struct {
			Seed uint64
			Step int8
		}{},
		"would round":             new(map[string]any),
		"which a int cannot hold": new(int),
	} {
		require.ErrorContains(t, Unmarshal("state", text, target), want)
		require.True(t, reflect.ValueOf(target).Elem().IsZero(), "a refusal changed the target")
	}
}

func FuzzUnmarshal(f *testing.F) {
	for _, seed := range []string{
		`{"held": {"$type": "map[[2]int]*[]string", "$value": {"$pairs": [[[1, 2], {"$to": null}]]}}}`,
		`{"f64": {"$id": 1, "$value": [1, {"$float": "NaN 7ff8000000000001"}]}, "data": {"$ref": 1, "$at": [1], "$len": 1}}`,
		`{"$id": 1, "$to": {"twice": {"$to": {"$ref": 1, "$at": ["text"]}}, "behind": {"$ref": 1, "$at": ["held"]}}}`,
		`{"held": {"$type": "time.Time", "$gob": "AA==", "$value": {"$time": [1, 2], "$zone": "UTC", "$offset": 0}}, "data": {"$block": 0}}`,
		strings.Repeat("[", 20000),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var target everything
		if err := Unmarshal("state", text, &target); err != nil {
			require.Zero(t, target)
		}
	})
}
