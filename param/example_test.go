package param_test

import (
	"fmt"

	"github.com/troika/troika/param"
)

func Example() {
	batch := param.Int("batch", 1, 4096, 64, param.PowersOfTwo())
	fmt.Println(batch.Get())

	fmt.Println(batch.Set(100))
	fmt.Println(batch.Set(128), batch.Get(), batch.Info().Source)

	batch.Release()
	fmt.Println(batch.Get(), batch.Info().Source)
	// Output:
	// 64
	// invalid parameter "batch": 100 is not among its values (powers of two from 1 to 4096)
	// <nil> 128 code
	// 64 tuned
}
