package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// search -e needle FOLDER
func Example() {
	dir, err := os.MkdirTemp("", "search")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "barn.txt"), []byte("hay\nhay needle hay\nhay\n"), 0o644); err != nil {
		log.Fatal(err)
	}

	var out strings.Builder
	if _, err := run(context.Background(), []string{"-e", "needle", dir}, &out, io.Discard); err != nil {
		log.Fatal(err)
	}
	fmt.Print(out.String()[len(dir)+1:])
	// Output: barn.txt:hay needle hay
}
