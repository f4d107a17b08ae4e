package troika

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// publish serves the checkout as version v0.1.0 from a module proxy in a folder.
func publish(t *testing.T) string {
	proxy := t.TempDir()
	dir := filepath.Join(proxy, module, "@v")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	mod, err := os.ReadFile("go.mod")
	require.NoError(t, err)
	for name, text := range map[string]string{"list": "v0.1.0\n", "v0.1.0.info": `{"Version":"v0.1.0"}`, "v0.1.0.mod": string(mod)} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	file, err := os.Create(filepath.Join(dir, "v0.1.0.zip"))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (name == ".git" || name == "dist") && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		w, err := archive.Create(strings.TrimSuffix(module, "/") + "@v0.1.0/" + filepath.ToSlash(name))
		require.NoError(t, err)
		_, err = w.Write(data)
		return err
	}))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
	return proxy
}

func TestTheReadmeProgramInAnEmptyModule(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the generator and the runtime afresh")
	}
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	dir := t.TempDir()
	program := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindSubmatch(readme)[1]
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), program, 0o644))

	// Other modules come from those already downloaded, so no network is needed.
	goTool(t, ".", "mod", "download")
	downloaded := filepath.Join(strings.TrimSpace(goTool(t, ".", "env", "GOMODCACHE")), "cache", "download")
	t.Setenv("GOPROXY", "file://"+filepath.ToSlash(publish(t))+",file://"+filepath.ToSlash(downloaded))
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", "-modcacherw -trimpath -buildvcs=false")
	t.Setenv("GOSUMDB", "off")
	t.Setenv("TROIKA_CACHE", t.TempDir())

	goTool(t, dir, "mod", "init", "example.com/plate")
	goTool(t, dir, "get", "-tool", module+"cmd/troikagen")
	goTool(t, dir, "generate")
	assert.Equal(t, "1324.6\n", goTool(t, dir, "run", "."))
	goTool(t, dir, "test", ".")
}
