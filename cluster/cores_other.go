//go:build !linux

package cluster

func allowedCores() []uint64 { return firstCores() }
