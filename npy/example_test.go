package npy_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/npy"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	rt, err := hybrid.Open()
	check(err)
	defer rt.Close()
	dir, err := os.MkdirTemp("", "npy")
	check(err)
	defer os.RemoveAll(dir)

	a, err := hybrid.FromSlice(rt, []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	check(err)
	check(npy.Save(filepath.Join(dir, "a.npy"), a))
	b, err := npy.Load[float32](rt, filepath.Join(dir, "a.npy"))
	check(err)
	fmt.Println(b.Shape())
	// Output: [2 3]
}
