package opencl_test

import (
	"fmt"

	"github.com/troika/troika/device/opencl"
)

func ExampleFind() {
	found, err := opencl.Find()
	for _, f := range found {
		fmt.Println(f.Info.ID(), f.Info.Name)
	}
	if err != nil {
		fmt.Println("left out:", err)
	}
}
