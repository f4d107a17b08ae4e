// Package store keeps what Troika has learned between runs: compiled binaries
// and tuning results. It is a cache. Any entry may vanish, and any number of
// processes may share it.
//
// Entries live under TROIKA_CACHE, or else troika in [os.UserCacheDir].
package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/troika/troika/internal/io/atomicfile"
)

// format is the folder that holds entries of this layout: a checksum of the
// name and the data, then the data. Another layout gets another folder.
const format = "v1"

// MaxEntry is the size of the largest entry, in bytes.
const MaxEntry = 64 << 20

// Dir returns the folder that holds the store. It may not exist yet.
func Dir() (string, error) {
	if dir := os.Getenv("TROIKA_CACHE"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder, set TROIKA_CACHE: %w", err)
	}
	return filepath.Join(dir, "troika"), nil
}

// Get returns the data last put under a kind and key. An entry that is absent,
// unreadable or damaged is a miss.
func Get(kind string, key ...string) ([]byte, bool) {
	dir, name, err := locate(kind, key)
	if err != nil {
		return nil, false
	}
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() < sha256.Size || info.Size() > sha256.Size+MaxEntry {
		return nil, false
	}
	entry, err := os.ReadFile(path)
	if err != nil || len(entry) < sha256.Size {
		return nil, false
	}
	sum, data := entry[:sha256.Size], entry[sha256.Size:]
	if !bytes.Equal(sum, checksum(name, data)) {
		return nil, false
	}
	markUsed(path, info)
	return data, true
}

// Put stores data under a kind and key. Readers see the old entry or the new,
// never a mixture. The kind names a folder, so it has only lower-case letters,
// digits and hyphens; the key is any text. A failure loses only the entry.
func Put(kind string, data []byte, key ...string) error {
	if len(data) > MaxEntry {
		return fmt.Errorf("store: a %s entry of %d bytes is over the limit of %d", kind, len(data), MaxEntry)
	}
	dir, name, err := locate(kind, key)
	if err == nil {
		err = replace(dir, name, checksum(name, data), data)
	}
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	trimSometimes(dir, len(data))
	return nil
}

// locate returns the folder and file name of an entry.
func locate(kind string, key []string) (dir, name string, err error) {
	if kind == "" || strings.Trim(kind, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return "", "", fmt.Errorf("kind %q must be lower-case letters, digits and hyphens", kind)
	}
	root, err := Dir()
	if err != nil {
		return "", "", err
	}
	h := sha256.New()
	for _, part := range key {
		// The lengths keep ("ab", "c") apart from ("a", "bc").
		h.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(part))))
		_, _ = io.WriteString(h, part)
	}
	return filepath.Join(root, format, kind), hex.EncodeToString(h.Sum(nil)), nil
}

// checksum covers the name too, so a file under the wrong name is a miss.
func checksum(name string, data []byte) []byte {
	h := sha256.New()
	h.Write([]byte(name))
	h.Write(data)
	return h.Sum(nil)
}

var leftovers = regexp.MustCompile(`^[0-9a-f]{64}\.\d+$`)

// replace writes an entry. It does not sync: what a power cut tears,
// the checksum catches.
func replace(dir, name string, sum, data []byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, name), atomicfile.Options{Perm: 0o600, Leftovers: leftovers}, func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(bytes.NewReader(sum), bytes.NewReader(data)))
		return err
	})
}
