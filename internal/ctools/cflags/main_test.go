package cflags

import (
	"os/exec"
	"testing"

	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func needCompiler(t *testing.T, name string) []string {
	if _, err := exec.LookPath(name); err != nil {
		testenv.Missing(t, name+" is not installed")
	}
	return []string{name}
}
