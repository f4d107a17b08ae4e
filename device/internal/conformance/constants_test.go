package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// checkConstants has gcc compare each constant in a Go file with the one in a
// header that has the same letters.
func checkConstants(t *testing.T, goFile, include string, flags ...string) {
	gcc := func(source string, args ...string) (string, error) {
		cmd := exec.Command("gcc", append(append(args, flags...), "-x", "c", "-")...)
		cmd.Stdin = strings.NewReader(include + source)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	header, err := gcc("", "-E", "-dD")
	if err != nil {
		testenv.Missing(t, fmt.Sprintf("gcc cannot read the headers: %v\n%s", err, header))
	}
	source, err := os.ReadFile(goFile)
	if err != nil {
		testenv.Missing(t, "the source is not here")
	}
	names := map[string]string{}
	for _, name := range regexp.MustCompile(`\bC[LU][A-Z0-9_]+\b`).FindAllString(header, -1) {
		names[strings.ReplaceAll(name, "_", "")] = name
	}
	var checks strings.Builder
	const check = "_Static_assert(%[1]s == (%[2]s), \"%[1]s\");\n"
	for _, m := range regexp.MustCompile(`(?m)^\t(c[lu]\w+) += (.+)$`).FindAllStringSubmatch(string(source), -1) {
		require.Contains(t, names, strings.ToUpper(m[1]))
		fmt.Fprintf(&checks, check, names[strings.ToUpper(m[1])], m[2])
	}
	for _, m := range regexp.MustCompile(`(-\d+): "(CL_\w+)"`).FindAllStringSubmatch(string(source), -1) {
		fmt.Fprintf(&checks, check, m[2], m[1])
	}
	require.Greater(t, strings.Count(checks.String(), "\n"), 30)
	out, err := gcc(checks.String(), "-fsyntax-only")
	require.NoError(t, err, out)
}

func TestCUDAConstants(t *testing.T) {
	checkConstants(t, "../../cuda/api.go", "#include <cuda.h>\n", "-I", cudatest.Include(t))
}

func TestOpenCLConstants(t *testing.T) {
	checkConstants(t, "../../opencl/api.go", "#include <CL/cl.h>\n#include <CL/cl_ext.h>\n", "-DCL_TARGET_OPENCL_VERSION=300")
}
