package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler/fixture"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

const halver = `package main

import (
	"context"
	"fmt"

	"` + fixture.Path + `/lib"
	"github.com/troika/troika/hybrid"
)

//troika:kernel
func halve(i int, u []int32) { u[i] = lib.Half(u[i]) }

func main() {
	rt, _ := hybrid.Open(hybrid.WithDevices("cpu=1,opencl:0=1"))
	defer rt.Close()
	data := []int32{8, 8}
	u, _ := hybrid.Wrap(rt, data)
	fmt.Print(hybrid.NewFor(rt, "halve").Run(context.Background(), halveOver(hybrid.Range1(0, 2), u)), data)
}
`

// The CPU has one element and the device the other. Go's build cache and
// Troika's own both hold the old code.
func TestAnEditedHelperRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program twice")
	}
	accel.OpenCL(t)
	t.Setenv("TROIKA_CACHE", t.TempDir())
	t.Chdir(fixture.Module(t, map[string]string{"main.go": halver}))
	for _, c := range [][2]string{{">>", "<nil> [4 4]"}, {"<<", "<nil> [16 16]"}} {
		write(t, "lib/lib.go", strings.Replace(helper, ">>", c[0], 1))
		troikagen(t, 0)
		run := exec.Command("go", "run", ".")
		run.Stderr = os.Stderr
		out, err := run.Output()
		require.NoError(t, err)
		require.Equal(t, c[1], string(out))
	}
}
