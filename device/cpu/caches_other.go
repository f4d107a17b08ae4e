//go:build !darwin

package cpu

import "os"

func systemCaches() Caches { return readCaches(os.DirFS("/sys/devices/system/cpu/cpu0/cache")) }
