package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/troika/troika/fixture/internal/troikavec"
	"github.com/troika/troika/hybrid"
)

// main prints the kernels that are refused. Its argument stands for the generated
// file's name, which is whole unless the build had -trimpath.
func main() {
	for _, k := range troikavec.Kernels {
		k.Origin.File = os.Args[1]
	}
	const n = 100_000
	rt, _ := hybrid.Open(hybrid.WithDevices("cpu"))
	defer rt.Close()
	data := make([]float64, n)
	a, _ := hybrid.Wrap(rt, data)
	next, _ := hybrid.NewArray[float64](rt, 300, 300)
	u, _ := hybrid.NewArray[float64](rt, 300, 300)
	bodies, _ := hybrid.NewArray[body](rt, n)
	line, grid := hybrid.Range1(0, n), hybrid.Range2(1, 299, 1, 299)
	var scale, sum float32
	ctx, queue := context.Background(), hybrid.NewTask(rt, "test")
	if err := hybrid.NewFor(rt, "empty").Run(ctx, literalOver(hybrid.Range1(0, 0), a)); err != nil && !errors.Is(err, hybrid.ErrStale) {
		panic(err)
	}
	for i, call := range []hybrid.Call{
		literalOver(line, a), constantOver(line, a), importedOver(line, a), helperOver(line, a), hiddenConstantOver(line, a),
		hiddenTableOver(line, a), derivedTableOver(line, a), shadowedOver(line, a), lastPointOver(line, a), realDataOver(line, a), longOver(hybrid.Range1(0, 9), a),
		panicsOver(line, a), stencilOver(grid, next, u, 0), writesMoreOver(grid, next, u, 1), totalOver(line, bodies, &scale, &sum),
		tallyOver(line, a), sameHelperOver(line, a), sameConversionOver(line, a), sameLoopOver(line, a), sameDivisionOver(line, a),
	} {
		name, before := troikavec.Kernels[i].Name, slices.Repeat([]float64{12345}, n)
		copy(data, before)
		for _, err := range []error{errors.Join(queue.Submit(ctx, call), queue.Wait(ctx)), hybrid.NewFor(rt, name).Run(ctx, call)} {
			switch text := fmt.Sprint(err); {
			case err == nil:
				fmt.Println(name, "ran")
			case errors.Is(err, hybrid.ErrStale) && strings.Contains(text, "kernel "+name) && strings.Contains(text, "go generate") && slices.Equal(data, before):
				fmt.Println(name, "refused by", map[bool]string{true: "sample", false: "name"}[strings.Contains(text, "Go function")])
			default:
				fmt.Println(name, err)
			}
		}
	}
}
