package optimize_test

import (
	"fmt"
	"math"

	"github.com/troika/troika/optimize"
)

func ExampleSearch() {
	space := optimize.Space{
		Dims:  []optimize.Dim{{Len: 20, Ordered: true}, {Len: 20, Ordered: true}},
		Legal: func(p optimize.Point) bool { return p[0]+p[1] <= 25 },
	}
	search, err := optimize.New(space, optimize.Options{Seed: 1})
	if err != nil {
		fmt.Println(err)
		return
	}
	for range 40 {
		p, ok := search.Ask()
		if !ok {
			break
		}
		search.Tell(p, math.Hypot(float64(p[0]-13), float64(p[1]-6)))
	}
	fmt.Println(search.Best())
	// Output: [13 6] 0 <nil>
}

func ExampleOnline() {
	space := optimize.Space{Dims: []optimize.Dim{{Len: 16, Ordered: true}}, Start: optimize.Point{2}}
	online, err := optimize.NewOnline(space, optimize.Hints{}, 1)
	if err != nil {
		fmt.Println(err)
		return
	}
	for range 200 {
		p := online.Ask()
		seconds := 0.005 + 0.0005*math.Abs(float64(p[0]-11)) // a program would time its iteration
		online.Tell(p, optimize.Sample{Seconds: seconds})
	}
	fmt.Printf("%v, holding %t, %.1f times as fast\n", online.Best(), online.Holding(), online.Gain())
	// Output: [11], holding true, 1.9 times as fast
}
