package balance_test

import (
	"fmt"

	"github.com/troika/troika/balance"
)

func Example() {
	pointsPerSecond := []float64{1e9, 3e9}
	problem := balance.Problem{Size: 1e7, Rows: 100, Limits: []float64{1, 1}}

	var b balance.Balancer
	for range 30 {
		seconds := make([]float64, 2)
		for d, share := range b.Ask(problem).Shares {
			seconds[d] = share * problem.Size / pointsPerSecond[d] // run the rows and time them
		}
		b.Tell(balance.Round{Seconds: seconds})
	}
	plan := b.Ask(problem)
	fmt.Println(plan.Shares, plan.Settled)
	// Output: [0.25 0.75] true
}
