package stale

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/decls"
	"github.com/troika/troika/internal/compiler/decls/digest"
)

// Kernel records what one kernel was generated from.
type Kernel struct {
	Name string
	Func any // linked in, so that go test does not reuse a result from before an edit
	Uses []Decl
}

// Decl is a declaration as it was then.
type Decl = abi.Decl

// T is the part of testing.T that Check uses.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Check fails t for each kernel of the package in the current directory that has
// changed or is new. It skips if the test runs away from its source.
func Check(t T, kernels []Kernel) {
	t.Helper()
	defer runtime.KeepAlive(kernels)
	if _, err := os.Stat("troika_gen.go"); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("the package's source is not here")
		return
	}
	if predatesOrigins() {
		t.Errorf("cannot tell whether the kernels have changed, since an older troikagen generated their code; run 'go generate'")
		return
	}
	sets, err := read(kernels)
	if errors.Is(err, exec.ErrNotFound) {
		t.Skipf("%v", err)
		return
	} else if err != nil {
		t.Errorf("cannot tell whether the kernels have changed: %v; run 'go generate'", err)
		return
	}
	for _, k := range kernels {
		var changed []string
		for _, old := range k.Uses {
			if sets[old.Package].Compare(old) != digest.Same {
				changed = append(changed, strings.TrimPrefix(old.Package+"."+old.Name, "."))
			}
		}
		if len(changed) > 0 {
			t.Errorf("the code generated for kernel %s is stale, since %s changed; run 'go generate'", k.Name, strings.Join(changed, ", "))
		}
	}
	for _, name := range sets[""].Kernels() {
		if !slices.ContainsFunc(kernels, func(k Kernel) bool { return k.Name == name }) {
			t.Errorf("kernel %s has no generated code; run 'go generate'", name)
		}
	}
}

// predatesOrigins reports whether the generated test lists digests of its own. Those were
// computed in another way, and never match.
func predatesOrigins() bool {
	src, _ := os.ReadFile("troika_gen_test.go")
	return bytes.Contains(src, []byte("Uses: []stale.Decl{"))
}

// read reads the packages that kernels use.
func read(kernels []Kernel) (map[string]*digest.Package, error) {
	sets := map[string]*digest.Package{"": {}}
	args := []string{"list", "-e", "-find", "-json=ImportPath,Dir,GoFiles,CgoFiles", "--", "."}
	for _, k := range kernels {
		for _, d := range k.Uses {
			if sets[d.Package] == nil {
				sets[d.Package], args = &digest.Package{}, append(args, d.Package)
			}
		}
	}
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), decls.Platform...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w %s", err, &stderr)
	}
	for list := json.NewDecoder(strings.NewReader(string(out))); list.More(); {
		var pkg struct {
			ImportPath, Dir   string
			GoFiles, CgoFiles []string
		}
		if err := list.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		set := sets[pkg.ImportPath]
		if set == nil {
			set = sets[""]
		}
		_, _ = os.ReadDir(pkg.Dir) // so that go test's cache notices a new file
		for _, name := range append(pkg.GoFiles, pkg.CgoFiles...) {
			src, err := os.ReadFile(filepath.Join(pkg.Dir, name))
			if err != nil {
				return nil, err
			}
			if !digest.Generated(src) {
				set.Add(src, false)
			}
		}
	}
	return sets, nil
}
