package nvrtc_test

import (
	"fmt"

	"github.com/troika/troika/device/cuda/nvrtc"
)

func Example() {
	compiler, err := nvrtc.Find(12, 90)
	if err != nil {
		fmt.Println(err)
		return
	}
	out, err := compiler.Compile(`extern "C" __global__ void twice(float *a) { a[threadIdx.x] *= 2; }`, 90)
	fmt.Println(out.PTX, err)
}
