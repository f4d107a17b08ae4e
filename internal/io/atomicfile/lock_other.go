//go:build !linux && !darwin

package atomicfile

import "os"

// Windows removes no file that is open, which serves as the lock. But a writer must
// close its file in order to rename it, so a sweep also goes by age.

func lock(*os.File) (unlock func()) { return func() {} }

func writerByLock(*os.File) writer { return unknown }

func closeAndRemove(file *os.File) { _, _ = file.Close(), os.Remove(file.Name()) }
