package troika

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testenv"
)

const module = "github.com/troika/troika/"

// goTool runs the go command in a folder, and returns what it printed.
func goTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		testenv.Missing(t, err.Error())
	}
	cmd := exec.CommandContext(t.Context(), "go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

func TestImportsFollowTheLayers(t *testing.T) {
	page, err := os.ReadFile("docs/architecture.md")
	require.NoError(t, err)
	table, _, _ := strings.Cut(string(page), "## From a kernel")
	rows := map[string]int{}
	for row, line := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(line, -1) {
			rows[name[1]] = row
		}
	}
	rowOf := func(pkg string) int {
		for dir := pkg; dir != "."; dir = path.Dir(dir) {
			if row, ok := rows[dir]; ok {
				return row
			}
		}
		t.Fatalf("%s is in no layer", pkg)
		return 0
	}
	for line := range strings.Lines(goTool(t, ".", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		names := strings.Fields(line)
		for _, imported := range names[1:] {
			if to, ours := strings.CutPrefix(imported, module); ours {
				from := strings.TrimPrefix(names[0], module)
				assert.LessOrEqual(t, rowOf(from), rowOf(to), "%s imports %s", from, to)
				example := strings.HasPrefix(from, "examples/") && !strings.HasSuffix(from, "test")
				assert.False(t, example && strings.HasPrefix(to, "internal/"), "%s imports %s", from, to)
			}
		}
	}
}

func TestTheRuntimeLinksNothingHeavy(t *testing.T) {
	assert.NotRegexp(t, `net/http|gonum.org/v1/plot|nvml|/mpi\n|x/tools`, goTool(t, ".", "list", "-deps", "./hybrid", "./kernels"))
}
