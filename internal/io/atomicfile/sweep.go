package atomicfile

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	// abandonedAfter is how long a temporary file must lie unchanged before it is
	// removed, where the system cannot say whether its writer lives.
	abandonedAfter = time.Hour
	// A folder of largeFolder entries is swept once by each process. Otherwise writing
	// n files there would take time in proportion to n².
	largeFolder = 256
)

var (
	temporaryNames = regexp.MustCompile(`^\.troika-[0-9a-f]{8}-[0-9a-f]{16}\.tmp$`)
	sweptFolders   sync.Map // the large ones
)

// hostPrefix starts the temporary names of this machine. Some shared file systems
// show a lock only on the machine that holds it.
var hostPrefix = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	return fmt.Sprintf(".troika-%08x-", crc32.ChecksumIEEE([]byte(host)))
})

func temporaryName() string { return fmt.Sprintf("%s%016x.tmp", hostPrefix(), rand.Uint64()) }

// sweep removes dead writers' temporary files from dir. A failure costs only space.
func sweep(dir string, leftovers *regexp.Regexp) {
	type search struct {
		dir       string
		leftovers *regexp.Regexp
	}
	if _, done := sweptFolders.Load(search{dir, leftovers}); done {
		return
	}
	entries, _ := os.ReadDir(dir + ".")
	if len(entries) >= largeFolder {
		sweptFolders.Store(search{dir, leftovers}, true)
	}
	for _, e := range entries {
		name := e.Name()
		switch {
		case !e.Type().IsRegular():
		case temporaryNames.MatchString(name) && strings.HasPrefix(name, hostPrefix()):
			removeIfDead(dir+name, writerByLock)
		case temporaryNames.MatchString(name), leftovers != nil && leftovers.MatchString(name):
			removeIfDead(dir+name, writerByLease)
		}
	}
}

// writer is what the system knows of the process that made a file.
type writer int

const (
	unknown writer = iota
	alive
	dead
)

func removeIfDead(path string, ask func(*os.File) writer) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	info, err := file.Stat()
	w := ask(file)
	if err != nil || w == alive || w == unknown && time.Since(info.ModTime()) < abandonedAfter {
		_ = file.Close()
		return
	}
	closeAndRemove(file)
}
