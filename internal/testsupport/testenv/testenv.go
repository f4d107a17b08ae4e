// Package testenv tells tests what the machine under them offers.
package testenv

import (
	"fmt"
	"os"
	"testing"
)

// Missing skips a test whose driver or tool is not installed. When CI=true it
// fails the test instead, since CI installs everything but a GPU.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("missing in CI: " + reason)
	}
	t.Skip(reason)
}

// Big skips a test that needs gigabytes of memory unless TROIKA_TEST_BIG=1.
func Big(t testing.TB) {
	t.Helper()
	if os.Getenv("TROIKA_TEST_BIG") != "1" {
		t.Skip("needs gigabytes; set TROIKA_TEST_BIG=1 to run it")
	}
}

// scratchVar tells a child process that TROIKA_CACHE is already a test's.
const scratchVar = "TROIKA_TEST_SCRATCH"

// Main runs a package's tests with TROIKA_CACHE set to a scratch folder, which
// it removes afterwards. Child processes share their parent's folder.
//
//	func TestMain(m *testing.M) { testenv.Main(m) }
func Main(m *testing.M) {
	os.Exit(run(m))
}

func run(m *testing.M) int {
	if os.Getenv(scratchVar) != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "troika-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	os.Setenv(scratchVar, dir)
	os.Setenv("TROIKA_CACHE", dir)
	return m.Run()
}
