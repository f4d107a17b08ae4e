// Write regenerates the corpus's random kernels and its oracle, in the current folder.
package main

import (
	"log"
	"os"

	"github.com/troika/troika/internal/testsupport/conformance/random"
	"github.com/troika/troika/internal/testsupport/conformance/twin"
)

// seeds give small kernels that between them use most of what package random can write.
var seeds = []uint64{208, 622, 639, 685, 741, 747}

func main() {
	src, err := random.Program("corpus", seeds...)
	if err == nil {
		err = os.WriteFile("random.go", src, 0o644)
	}
	if err == nil {
		err = twin.Write(".", "github.com/troika/troika/internal/testsupport/conformance/corpus", "everyday.go", "drafts.go", "random.go")
	}
	if err != nil {
		log.Fatal(err)
	}
}
