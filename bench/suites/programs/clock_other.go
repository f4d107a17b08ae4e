//go:build !unix

package programs

import (
	"time"

	"github.com/troika/troika/bench/internal/harness"
)

func processTime() (time.Duration, error) { return 0, harness.NotMeasured("it needs getrusage") }
