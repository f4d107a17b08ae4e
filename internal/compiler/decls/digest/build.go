package digest

import (
	"bytes"
	"go/build/constraint"
	"slices"
	"strings"
)

// The systems and architectures that the go command knows in a file's name.
var (
	systems       = strings.Fields("aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris wasip1 windows zos")
	architectures = strings.Fields("386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm")
)

// IsPlatform reports whether a build tag names a system or an architecture.
func IsPlatform(tag string) bool {
	return slices.Contains(systems, tag) || slices.Contains(architectures, tag) || tag == "unix"
}

// IsSource reports whether the go command may take a file of this name for part of a package or its tests.
func IsSource(name string) bool {
	return strings.HasSuffix(name, ".go") && name[0] != '.' && name[0] != '_'
}

// Constraint returns what a build needs to include a file, by its name and its
// //go:build line, or nil if every build does.
func Constraint(name string, src []byte) (all constraint.Expr) {
	require := func(x constraint.Expr) {
		if all != nil {
			x = &constraint.AndExpr{X: all, Y: x}
		}
		all = x
	}
	stem, _, _ := strings.Cut(name, ".")
	words := strings.Split(strings.TrimSuffix(stem, "_test"), "_")[1:]
	for _, known := range [][]string{architectures, systems} {
		if last := len(words) - 1; last >= 0 && slices.Contains(known, words[last]) {
			require(&constraint.TagExpr{Tag: words[last]})
			words = words[:last]
		}
	}
	l := lexer{src: bytes.TrimPrefix(src, byteOrderMark)}
	l.skipSpace()
	var old []constraint.Expr
	for line := range strings.Lines(string(l.src[:l.at])) {
		x, err := constraint.Parse(strings.TrimSpace(line))
		if err == nil && constraint.IsGoBuild(strings.TrimSpace(line)) {
			require(x)
			return all
		} else if err == nil {
			old = append(old, x)
		}
	}
	for _, x := range old { // "// +build" lines count where there is no other
		require(x)
	}
	return all
}
