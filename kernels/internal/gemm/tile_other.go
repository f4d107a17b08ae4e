//go:build !amd64 && !arm64

package gemm

func vectorUnits() []unit { return nil }
