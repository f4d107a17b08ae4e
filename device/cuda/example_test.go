package cuda_test

import (
	"fmt"

	"github.com/troika/troika/device/cuda"
)

func ExampleFind() {
	found, err := cuda.Find()
	for _, f := range found {
		fmt.Println(f.Info.ID(), f.Info.Name)
	}
	if err != nil {
		fmt.Println("left out:", err)
	}
}
