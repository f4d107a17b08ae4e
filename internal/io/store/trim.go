package store

import (
	"crypto/sha256"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// kindBytes bounds each kind on its own, so that large binaries never push out
// tuning results, which cost far more to learn again.
var kindBytes int64 = 256 << 20

// block is the least that a file takes on disk.
const block = 4096

// markUsed keeps an entry from being trimmed, at one write an hour at most.
func markUsed(path string, info fs.FileInfo) {
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(path, now, now) // a read-only store is still of use
	}
}

// trimSometimes trims about once for each 64th of the bound that is written.
// Chance, unlike a counter, also works across many short-lived processes.
func trimSometimes(dir string, written int) {
	if rand.Int64N(max(kindBytes/64, 1)) < int64(written)+block {
		trim(dir)
	}
}

// trim removes the files used longest ago, until the folder is within its bound.
func trim(dir string) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.Mode().IsRegular() && isEntry(e.Name()) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, f := range files {
		if total += max(f.Size(), block); total > kindBytes {
			os.Remove(filepath.Join(dir, f.Name()))
		}
	}
}

// isEntry reports whether Put made the name. TROIKA_CACHE may point at a folder
// that holds other things.
func isEntry(name string) bool {
	digest, _, _ := strings.Cut(name, ".")
	return len(digest) == 2*sha256.Size && strings.Trim(digest, "0123456789abcdef") == ""
}
