//go:build !linux

package cluster

import "github.com/troika/troika/bench/internal/harness"

func networkChecksums(launcher) error { return harness.NotMeasured("needs Linux") }
func networkDelay(l launcher) error   { return networkChecksums(l) }
func networkCut(l launcher) error     { return networkChecksums(l) }
