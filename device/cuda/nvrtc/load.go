package nvrtc

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/troika/troika/device/internal/dl"
)

// Compiler is a loaded NVRTC library. It is safe for concurrent use.
type Compiler struct {
	Major, Minor int

	archs                                        []int32
	errorString, create, compile, destroy        dl.Func
	logSize, log, ptxSize, ptx, cubinSize, cubin dl.Func
}

// A release has the version that its library's name carries on each system.
type release struct {
	major          int
	linux, windows string
}

// releases lists the major ones, newest first.
var releases = []release{{13, "13", "130"}, {12, "12", "120"}, {11, "11.2", "112"}}

func (r release) library(goos string) string {
	if goos == "windows" {
		return "nvrtc64_" + r.windows + "_0.dll"
	}
	return "libnvrtc.so." + r.linux
}

// Find loads the newest installed NVRTC that can compile for arch, such as 90
// for compute capability 9.0, and whose major release is at most major. It
// looks where the system does, then under CUDA_PATH, CUDA_HOME, CONDA_PREFIX
// and /usr/local/cuda, and last among the packages that pip has installed.
func Find(major, arch int) (*Compiler, error) {
	var missing, unfit error
	for _, r := range releases {
		if r.major > major {
			continue
		}
		c, err := Open(searchPath(r.library(runtime.GOOS))...)
		if err != nil {
			missing = cmp.Or(missing, err)
		} else if _, unfit = c.Options(arch); unfit == nil {
			return c, nil
		}
	}
	if unfit != nil {
		return nil, unfit
	}
	return nil, fmt.Errorf("no NVRTC for CUDA %d or earlier; it comes with the CUDA toolkit, not the driver, so install that or pip's nvidia-cuda-nvrtc, or set CUDA_PATH: %w",
		major, cmp.Or(missing, dl.ErrNotFound))
}

// Open loads the first of the files that it can.
func Open(paths ...string) (*Compiler, error) {
	lib, err := dl.Open(paths...)
	if err != nil {
		return nil, err
	}
	c := &Compiler{}
	var version, archCount, archs dl.Func
	err = lib.Bind(map[string]*dl.Func{
		"nvrtcVersion":              &version,
		"nvrtcGetNumSupportedArchs": &archCount,
		"nvrtcGetSupportedArchs":    &archs,
		"nvrtcGetErrorString":       &c.errorString,
		"nvrtcCreateProgram":        &c.create,
		"nvrtcCompileProgram":       &c.compile,
		"nvrtcDestroyProgram":       &c.destroy,
		"nvrtcGetProgramLogSize":    &c.logSize,
		"nvrtcGetProgramLog":        &c.log,
		"nvrtcGetPTXSize":           &c.ptxSize,
		"nvrtcGetPTX":               &c.ptx,
		"nvrtcGetCUBINSize":         &c.cubinSize,
		"nvrtcGetCUBIN":             &c.cubin,
	})
	if err != nil {
		return nil, fmt.Errorf("NVRTC 11.2 or later is needed: %w", err)
	}
	var major, minor, count int32
	err = errors.Join(
		c.call(&version, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))),
		c.call(&archCount, uintptr(unsafe.Pointer(&count))))
	if err != nil {
		return nil, err
	}
	c.Major, c.Minor, c.archs = int(major), int(minor), make([]int32, count)
	if err := c.call(&archs, uintptr(unsafe.Pointer(unsafe.SliceData(c.archs)))); err != nil {
		return nil, err
	}

	// NVRTC opens this library by its bare name, which may fail outside the
	// system's search path unless it is already loaded.
	builtins := fmt.Sprintf("libnvrtc-builtins.so.%d.%d", major, minor)
	if runtime.GOOS == "windows" {
		builtins = fmt.Sprintf("nvrtc-builtins64_%d%d.dll", major, minor)
	}
	_, _ = dl.Open(filepath.Join(filepath.Dir(lib.Path), builtins)) // if it matters, the compile will say
	return c, nil
}
