package opencl

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/dl"
	"github.com/troika/troika/device/internal/driver"
)

// preamble stops the fusing of multiplies and adds, for which no option exists.
const preamble = "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n"

// module implements driver.Module.
type module struct {
	ctx     *context
	handle  uintptr
	kernels []*kernel
}

type kernel struct {
	handle         uintptr
	args, maxBlock int

	// The lock of the context's streams guards this, and the arguments, which are state
	// of the kernel from the first that is set until the launch is queued.
	blocks map[[3]int]bool // the shapes launched so far
}

func (k *kernel) MaxBlock() int { return k.maxBlock }

func (c *context) Options() string { return preamble + c.options }

// Build tries again if a signal reached LLVM's handler in the moment before it
// was undone: the handler deletes the compiler's temporary files.
func (c *context) Build(source string) (m driver.Module, binary []byte, err error) {
	for range 8 {
		m, binary, err = c.buildOnce(source)
		if err == nil || !strings.Contains(err.Error(), "unable to rename temporary") {
			break
		}
	}
	return m, binary, err
}

func (c *context) buildOnce(source string) (driver.Module, []byte, error) {
	defer c.platform.lockBuilds()()
	text := dl.CString(preamble + source)
	handle, err := create(&c.fromSource, c.handle, 1, uintptr(unsafe.Pointer(&text)), 0)
	if err != nil {
		return nil, nil, err
	}
	options := c.options
	if strings.Contains(source, "memory_scope_device") { // which OpenCL C 1.2, the default, lacks
		options += " " + c.scopedLanguage
	}
	m, err := c.link(handle, options)
	if err != nil {
		return nil, nil, err
	}
	return m, c.binary(handle), nil
}

func (c *context) Load(binary []byte) (driver.Module, error) {
	defer c.platform.lockBuilds()()
	size, data := len(binary), &binary[0]
	handle, err := create(&c.fromBinary, c.handle, 1, uintptr(unsafe.Pointer(&c.device)),
		uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&data)), 0)
	if err != nil {
		return nil, err
	}
	return c.link(handle, c.options)
}

// link builds a new program, or else releases it.
func (c *context) link(handle uintptr, options string) (driver.Module, error) {
	err := call(&c.build, handle, 1, uintptr(unsafe.Pointer(&c.device)), uintptr(unsafe.Pointer(dl.CString(options))), 0, 0)
	if err != nil {
		log, _ := query(&c.buildInfo, handle, c.device, clProgramBuildLog)
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, dl.Text(log)), call(&c.releaseProgram, handle))
	}
	return &module{ctx: c, handle: handle}, nil
}

// binary returns a program's binary, or nil if the driver has none to give.
func (c *context) binary(handle uintptr) []byte {
	if c.platform.pocl { // which makes the machine code only now
		defer betweenPauses()()
	}
	size, err := query(&c.programInfo, handle, clProgramBinarySizes)
	if err != nil || number(size) == 0 {
		return nil
	}
	binary := make([]byte, number(size))
	data := &binary[0]
	if call(&c.programInfo, handle, clProgramBinaries, unsafe.Sizeof(data), uintptr(unsafe.Pointer(&data)), 0) != nil {
		return nil
	}
	return binary
}

func (m *module) Kernel(name string) (device.Function, error) {
	c := m.ctx
	handle, err := create(&c.createKernel, m.handle, uintptr(unsafe.Pointer(dl.CString(name))))
	if err != nil {
		return nil, err
	}
	args, err1 := query(&c.kernelInfo, handle, clKernelNumArgs)
	block, err2 := query(&c.workGroupInfo, handle, c.device, clKernelWorkGroupSize)
	k := &kernel{handle: handle, args: number(args), maxBlock: min(number(block), c.maxBlock), blocks: map[[3]int]bool{}}
	m.kernels = append(m.kernels, k)
	return k, errors.Join(err1, err2)
}

func (m *module) Free() error {
	var err error
	for _, k := range m.kernels {
		err = errors.Join(err, call(&m.ctx.releaseKernel, k.handle))
	}
	return errors.Join(err, call(&m.ctx.releaseProgram, m.handle))
}
