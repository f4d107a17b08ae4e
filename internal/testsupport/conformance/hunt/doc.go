// Package hunt holds the test that translates kernels afresh and compares them with
// their oracles. For a long hunt:
//
//	go test ./internal/testsupport/conformance/hunt -seed 1000 -kernels 400 -written 'testdata/corners/*' -timeout 0
//
// A failure names its kernel, whose number is the seed that makes it again.
// With -seed 1001 -stride 3, all the kernels try the edges of integer ranges.
package hunt
