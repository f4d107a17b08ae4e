package liquid_test

import (
	"context"
	"fmt"
	"log"

	"github.com/troika/troika/examples/atoms/liquid"
	"github.com/troika/troika/hybrid"
)

func Example() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	ctx := context.Background()
	s, err := liquid.New(ctx, rt, 4)
	if err != nil {
		log.Fatal(err)
	}
	if err := s.Advance(ctx, 10); err != nil {
		log.Fatal(err)
	}
	xyz, err := s.Positions()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the first of %d atoms is at %.2f\n", len(xyz)/3, xyz[:3])
	// Output: the first of 256 atoms is at [0.46 0.53 0.37]
}
