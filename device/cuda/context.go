package cuda

import (
	"bytes"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/dl"
	"github.com/troika/troika/device/internal/driver"
)

// context implements driver.Context on a GPU's primary context, which it shares
// with any other CUDA code in the process.
type context struct {
	*gpu
	handle uintptr
}

func (g *gpu) open() (driver.Context, error) {
	handle, err := g.get(&g.retain, g.id)
	return &context{g, handle}, err
}

func (c *context) Close() error { return c.call(&c.release, c.id) }

// Enter ties the goroutine to its thread, because the current context belongs
// to the thread. Pushing, unlike setting, leaves other code's context as it was.
func (c *context) Enter() error {
	runtime.LockOSThread()
	err := c.fast(&c.push, c.handle)
	if err != nil {
		runtime.UnlockOSThread()
	}
	return err
}

// popped is never read. The manual does not promise that null is accepted.
var popped uintptr

func (c *context) Leave() {
	c.pop.Fast(uintptr(unsafe.Pointer(&popped)))
	runtime.UnlockOSThread()
}

func (c *context) Alloc(bytes int) (uintptr, error) { return c.get(&c.alloc, uintptr(bytes)) }
func (c *context) Free(memory uintptr) error        { return c.call(&c.free, memory) }

// A binary is one line of JSON with the result of paramSizes, and then the image.
const binaryFormat = "params+image"

func (c *context) Options() string { return binaryFormat + " " + strings.Join(c.options, " ") }

func (c *context) Build(source string) (driver.Module, []byte, error) {
	out, err := c.compiler.Compile(source, c.arch)
	if err != nil {
		return nil, nil, err
	}
	image := out.Cubin
	if image == nil {
		image = []byte(out.PTX + "\n\x00")
	}
	params, err := json.Marshal(paramSizes(out.PTX))
	if err != nil {
		return nil, nil, err
	}
	binary := slices.Concat(params, []byte("\n"), image)
	m, err := c.Load(binary)
	return m, binary, err
}

// module implements driver.Module.
type module struct {
	ctx    *context
	handle uintptr
	image  []byte           // a driver that loads kernels lazily may come back for it
	params map[string][]int // their sizes, by kernel
}

func (c *context) Load(binary []byte) (_ driver.Module, err error) {
	params, image, _ := bytes.Cut(binary, []byte("\n"))
	m := &module{ctx: c, image: bytes.Clone(image)} // the copy is aligned
	if json.Unmarshal(params, &m.params) != nil || len(image) == 0 {
		return nil, errors.New("the cached binary is damaged")
	}
	m.handle, err = c.get(&c.loadModule, uintptr(unsafe.Pointer(&m.image[0])))
	return m, err
}

func (m *module) Free() error { return m.ctx.call(&m.ctx.unloadModule, m.handle) }

type kernel struct {
	handle   uintptr
	maxBlock int
	params   []int // their sizes; nil if the PTX does not tell
}

func (k *kernel) MaxBlock() int { return k.maxBlock }

func (m *module) Kernel(name string) (device.Function, error) {
	c := m.ctx
	handle, err := c.get(&c.getFunction, m.handle, uintptr(unsafe.Pointer(dl.CString(name))))
	if err != nil {
		return nil, err
	}
	threads, err := c.get(&c.funcAttribute, cuFuncAttributeMaxThreadsPerBlock, handle)
	return &kernel{handle, int(threads), m.params[name]}, err
}
