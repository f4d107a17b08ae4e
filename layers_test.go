package troika

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsFollowTheLayers(t *testing.T) {
	table, _, _ := strings.Cut(read(t, "docs/architecture.md"), "## From a kernel")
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
			if row, ok := rows[strings.TrimPrefix(dir, "internal/runtime/")]; ok {
				return row
			}
		}
		t.Fatalf("%s is in no layer", pkg)
		return 0
	}
	for line := range strings.Lines(run(t, ".", "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		names := strings.Fields(line)
		for _, imported := range names[1:] {
			if to, ours := strings.CutPrefix(imported, module+"/"); ours {
				from := strings.TrimPrefix(names[0], module+"/")
				assert.LessOrEqual(t, rowOf(from), rowOf(to), "%s imports %s", from, to)
				example := strings.HasPrefix(from, "examples/") && !strings.HasSuffix(from, "test")
				assert.False(t, example && strings.HasPrefix(to, "internal/"), "%s imports %s", from, to)
			}
		}
	}
}

func TestTheRuntimeLinksNothingHeavy(t *testing.T) {
	assert.NotRegexp(t, `net/http|gonum.org/v1/plot|nvml|/mpi\n|x/tools`, run(t, ".", "go", "list", "-deps", "./hybrid", "./kernels"))
}

func TestOnlyRemoteWorkersLinkNATS(t *testing.T) {
	var linking []string
	for line := range strings.Lines(run(t, ".", "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")) {
		if strings.Contains(line, "nats-io") {
			linking = append(linking, strings.TrimPrefix(strings.Fields(line)[0], module+"/"))
		}
	}
	assert.Subset(t, []string{"schedule/remote", "examples/search", "bench/suites/remote/trial"}, linking)
}

func TestInternalPackagesAreGrouped(t *testing.T) {
	groups, err := filepath.Glob("internal/*")
	require.NoError(t, err)
	for i, group := range groups {
		groups[i] = filepath.Base(group)
	}
	assert.Equal(t, []string{"compiler", "ctools", "io", "runtime", "testsupport"}, groups)
}
