package energy_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/troika/troika/energy"
	"github.com/troika/troika/hybrid"
)

func Example() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	m, err := energy.Open(rt)
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	if err := m.Minimize(7); err != nil {
		log.Print("running for speed: ", err)
	}

	m.Region("sort").Do(func() { slices.Sort([]int{3, 1, 2}) })

	// No meter can see so short a region.
	r := m.Report().Region("sort")
	fmt.Println(r.Calls, "call; joules known:", r.Joules != nil)
	// Output: 1 call; joules known: false
}

func ExampleNewPlan() {
	plan, err := energy.NewPlan(energy.Profile{
		{Region: "copy", MHz: 3000, Seconds: 10, Joules: 900},
		{Region: "copy", MHz: 1800, Seconds: 11, Joules: 610},
		{Region: "solve", MHz: 3000, Seconds: 10, Joules: 1100},
		{Region: "solve", MHz: 1800, Seconds: 16, Joules: 980},
	}, energy.PlanOptions{Slowdown: 7})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: %.0f s, %.0f J\n", plan.MHz, plan.Seconds, plan.Joules)
	// Output: map[copy:1800 solve:3000]: 21 s, 1710 J
}
