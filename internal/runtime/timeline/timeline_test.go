package timeline

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRingKeepsTheLatestInLanesThatNeverOverlap(t *testing.T) {
	var r Ring
	for i := range Limit + 10 { // three are open at a time
		begin := time.Duration(i) * time.Microsecond
		r.Add(Span{Device: "cpu", Calls: i, Begin: begin, End: begin + 3*time.Microsecond})
	}
	var text bytes.Buffer
	_, err := r.WriteTo(&text)
	require.NoError(t, err)
	var trace struct {
		TraceEvents []struct {
			Ph      string
			Tid     int
			Ts, Dur float64
			Args    Span
		}
		OtherData struct{ Dropped int }
	}
	require.NoError(t, json.Unmarshal(text.Bytes(), &trace))
	require.Equal(t, 10, trace.OtherData.Dropped)

	free, next := map[int]float64{}, 10
	for _, e := range trace.TraceEvents {
		if e.Ph != "X" {
			continue
		}
		if e.Args.Calls != next || e.Ts < free[e.Tid] {
			t.Fatalf("%+v is not span %d in a free lane", e, next)
		}
		free[e.Tid], next = e.Ts+e.Dur, next+1
	}
	require.Equal(t, Limit+10, next)
	require.Len(t, free, 3)
}
