package turnaround

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/troika/troika/bench/internal/harness"
)

const troika = "github.com/troika/troika"

// module is a user's module with one file, in a workspace with this copy of Troika.
type module struct {
	b   *harness.B
	dir string
}

func newModule(b *harness.B) (*module, error) {
	m := &module{b: b}
	root, err := m.goCommand("list", "-m", "-f", "{{.Dir}}", troika)
	if root = strings.TrimSpace(root); err != nil || root == "" {
		return nil, harness.NotMeasured("needs the go command and Troika's source")
	}
	if m.dir, err = os.MkdirTemp(b.Shared(), "module"); err != nil {
		return nil, err
	}
	_, created := m.goCommand("mod", "init", "example.com/draft")
	_, joined := m.goCommand("work", "init", ".", root)
	return m, errors.Join(created, joined)
}

// goCommand runs go with its default flags and no ccache, and returns what it prints.
func (m *module) goCommand(args ...string) (string, error) {
	cmd := exec.CommandContext(m.b.Context(), "go", args...)
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), "GOFLAGS=", "CGO_CFLAGS=", "CCACHE_DISABLE=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, out)
	}
	return string(out), nil
}

// generate saves source, and returns the seconds that troikagen then takes.
func (m *module) generate(source string) (seconds float64, err error) {
	if err := os.WriteFile(filepath.Join(m.dir, "main.go"), []byte(source), 0o644); err != nil {
		return 0, err
	}
	start := time.Now()
	_, err = m.goCommand("tool", "troikagen")
	return time.Since(start).Seconds(), err
}

// build is generate and then go build. It also counts the C files that were compiled.
func (m *module) build(source string) (seconds float64, compiled int, err error) {
	if seconds, err = m.generate(source); err != nil {
		return 0, 0, err
	}
	start := time.Now()
	commands, err := m.goCommand("build", "-x")
	return seconds + time.Since(start).Seconds(), strings.Count(commands, ".c\n"), err
}
