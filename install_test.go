package troika

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler/fixture"
)

// peak is what the README's program prints.
const peak = "1324.6\n"

// TestInstall uses the checkout from outside, as version v0.1.0. Other modules
// come from those already downloaded, so it needs no network.
func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the generator, the runtime and the command afresh")
	}
	run(t, ".", "go", "mod", "download")
	others := fileURL(filepath.Join(strings.TrimSpace(run(t, ".", "go", "env", "GOMODCACHE")), "cache", "download"))
	repository, proxy := publish(t)
	modules := t.TempDir()
	t.Setenv("GOMODCACHE", modules)
	// With -trimpath and the checkout's compiler flags, all routes share what one has compiled.
	flags := slices.DeleteFunc(strings.Fields(os.Getenv("GOFLAGS")), func(f string) bool { return !strings.HasPrefix(f, "-gcflags") })
	t.Setenv("GOFLAGS", strings.Join(append(flags, "-modcacherw", "-buildvcs=false", "-trimpath"), " "))
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GONOPROXY", "none")
	t.Setenv("GOPROXY", fileURL(proxy)+","+others)
	t.Setenv("TROIKA_CACHE", t.TempDir())

	t.Run("zip", installAndRun)
	t.Run("tutorial", followTheTutorial)
	t.Run("vendor", vendorAndRun)
	t.Run("git", func(t *testing.T) {
		require.NoError(t, os.RemoveAll(filepath.Join(modules, module+"@v0.1.0")))
		require.NoError(t, os.RemoveAll(filepath.Join(modules, "cache", "download", module)))
		t.Setenv("GOPROXY", others)
		t.Setenv("GONOPROXY", module)
		t.Setenv("GIT_ALLOW_PROTOCOL", "file")
		t.Setenv("GIT_CONFIG_COUNT", "1")
		t.Setenv("GIT_CONFIG_KEY_0", "url."+fileURL(repository)+".insteadOf")
		t.Setenv("GIT_CONFIG_VALUE_0", "https://"+module)
		installAndRun(t)
		assert.DirExists(t, filepath.Join(modules, "cache", "vcs"))
	})
}

func fileURL(path string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/") }

// publish makes a git repository of the checkout, and a module proxy of that.
func publish(t *testing.T) (repository, proxy string) {
	repository, proxy = t.TempDir(), t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull) // no signing or hooks
	run(t, repository, "git", "init", "--bare")
	git := func(args ...string) {
		run(t, ".", "git", append([]string{"--git-dir", repository, "--work-tree", ".", "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	}
	git("add", "--all")
	git("commit", "--message", "Release")
	git("tag", "v0.1.0")

	versions := filepath.Join(proxy, module, "@v")
	fixture.Write(t, versions, map[string]string{"list": "v0.1.0\n", "v0.1.0.info": `{"Version":"v0.1.0"}`, "v0.1.0.mod": read(t, "go.mod")})
	git("archive", "--prefix", module+"@v0.1.0/", "--output", filepath.Join(versions, "v0.1.0.zip"), "v0.1.0")
	return repository, proxy
}

// readmeModule returns a new module with the generator and the README's program.
func readmeModule(t *testing.T) string {
	dir, all := t.TempDir(), blocks(t, "README.md")
	fixture.Write(t, dir, map[string]string{"main.go": all[slices.IndexFunc(all, block.isFile)].text})
	run(t, dir, "go", "mod", "init", "example.com/plate")
	run(t, dir, "go", "get", "-tool", module+"/cmd/troikagen")
	return dir
}

func generateAndRun(t *testing.T, dir string) {
	run(t, dir, "go", "generate")
	assert.Equal(t, peak, run(t, dir, "go", "run", "."))
	run(t, dir, "go", "test", "-vet=off", ".")
}

func installAndRun(t *testing.T) {
	generateAndRun(t, readmeModule(t))

	bin := t.TempDir()
	t.Setenv("GOBIN", bin)
	run(t, bin, "go", "install", module+"/cmd/troika@latest")
	assert.Regexp(t, `In use\n  cpu `, run(t, bin, filepath.Join(bin, "troika"), "devices"))
}

func vendorAndRun(t *testing.T) {
	dir := readmeModule(t)
	// These bring in the rest of the C and of the embedded files.
	fixture.Write(t, dir, map[string]string{
		"more/more.go": fmt.Sprintf("package more\n\nimport (\n_ %q\n_ %q\n_ %q\n)\n", module+"/kernels", module+"/monitor", module+"/energy"),
	})
	run(t, dir, "go", "get", "./more")
	run(t, dir, "go", "mod", "vendor") // before there is generated code to ask for anything
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	generateAndRun(t, dir)
	run(t, dir, "go", "build", "./more")

	t.Run("static", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("only Linux has static programs")
		}
		t.Setenv("CGO_ENABLED", "0")
		program := filepath.Join(dir, "static")
		run(t, dir, "go", "build", "-tags", "troika_nogpu", "-o", program)
		assert.Equal(t, peak, run(t, dir, program))
		file, err := elf.Open(program)
		require.NoError(t, err)
		defer file.Close()
		for _, segment := range file.Progs {
			assert.NotContains(t, []elf.ProgType{elf.PT_INTERP, elf.PT_DYNAMIC}, segment.Type)
		}
	})
}

// followTheTutorial saves each Go block under the name on its first line, and
// runs each command. One that is shown with output must print that, where "..."
// stands for anything; any other must succeed.
func followTheTutorial(t *testing.T) {
	dir := t.TempDir()
	for _, b := range blocks(t, "docs/tutorial.md") {
		if b.language == "go" {
			name, _, _ := strings.Cut(strings.TrimPrefix(b.text, "// "), "\n")
			fixture.Write(t, dir, map[string]string{name: b.text})
			continue
		}
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(b.text, -1)[1:] {
			line, want, _ := strings.Cut(step, "\n")
			got, err := command(t, dir, "sh", "-c", line).CombinedOutput()
			if want == "" {
				require.NoError(t, err, "%s\n%s", line, got)
			} else {
				assert.Regexp(t, `(?s)^`+strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, `.*`)+`$`, string(got), line)
			}
		}
	}
}
