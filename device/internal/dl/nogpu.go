//go:build troika_nogpu || !(linux || darwin || windows)

package dl

import "errors"

var errNoLoader = errors.New("this program was built without GPU support (tag troika_nogpu, or a system other than Linux, macOS and Windows)")

func open(string) (uintptr, error)            { return 0, errNoLoader }
func lookup(uintptr, string) (uintptr, error) { return 0, errNoLoader }
func call(uintptr, []uintptr) uintptr         { panic(errNoLoader) }
