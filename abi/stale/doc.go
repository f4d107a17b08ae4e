// Package stale lets a package's own tests notice that a kernel has changed
// since troikagen last ran. Only generated tests use it.
//
// It compares digests of declarations, which comments and layout do not change. The
// runtime does the same, but only for the kernels that a program calls.
package stale
