// Package sass counts what NVIDIA's machine code holds, from the listing that cuobjdump prints.
package sass

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Tools are the programs that [Read] needs on the PATH. The first runs the second.
var Tools = []string{"cuobjdump", "nvdisasm"}

// Kernel is one entry point of a cubin.
type Kernel struct {
	Registers int // of a thread
	Local     int // bytes of a thread's stack, which holds spilled registers and indexed arrays
	Shared    int // bytes of a block

	code []instruction
}

type instruction struct {
	address int
	opcode  string // with no modifiers: "LDG" for "LDG.E.64"
	target  int    // of a branch
}

// Read returns the kernels of a cubin file, by name.
func Read(ctx context.Context, path string) (map[string]*Kernel, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, Tools[0], "--dump-resource-usage", "--dump-sass", path)
	cmd.Stderr = &stderr
	listing, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", Tools[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return parse(string(listing)), nil
}

var (
	functionLine    = regexp.MustCompile(`^\s*Function (?:: )?(\w+)`)
	resourceLine    = regexp.MustCompile(`^\s*REG:(\d+) STACK:(\d+) SHARED:(\d+)`)
	instructionLine = regexp.MustCompile(`^\s*/\*([0-9a-f]+)\*/\s+(?:@\S+ )?(\w+)[^;]*?(?:0x([0-9a-f]+))?\s*;`)
)

func parse(listing string) map[string]*Kernel {
	number := func(digits string, base int) int {
		n, _ := strconv.ParseInt(digits, base, 64) // an operand that is too wide is not a target
		return int(n)
	}
	kernels, k := map[string]*Kernel{}, &Kernel{}
	for line := range strings.Lines(listing) {
		if m := instructionLine.FindStringSubmatch(line); m != nil && m[2] != "NOP" {
			k.code = append(k.code, instruction{number(m[1], 16), m[2], number(m[3], 16)})
		} else if m := resourceLine.FindStringSubmatch(line); m != nil {
			k.Registers, k.Local, k.Shared = number(m[1], 10), number(m[2], 10), number(m[3], 10)
		} else if m := functionLine.FindStringSubmatch(line); m != nil {
			if k = kernels[m[1]]; k == nil {
				k = &Kernel{}
				kernels[m[1]] = k
			}
		}
	}
	return kernels
}

// Instructions counts the whole code but its padding: paths that are seldom taken too.
func (k *Kernel) Instructions() int { return len(k.code) }

// Count returns how many instructions have one of the opcodes.
func (k *Kernel) Count(opcodes ...string) (n int) {
	for _, i := range k.code {
		if slices.Contains(opcodes, i.opcode) {
			n++
		}
	}
	return n
}

// InnerLoop returns the body of the loop that has the most instructions with an opcode, among
// those that hold no other loop with any. It is empty if no loop has one.
func (k *Kernel) InnerLoop(opcode string) *Kernel {
	best, lastEnd := &Kernel{}, -1
	for end, branch := range k.code {
		if branch.opcode != "BRA" || branch.target >= branch.address {
			continue
		}
		start := slices.IndexFunc(k.code, func(i instruction) bool { return i.address >= branch.target })
		body := &Kernel{code: k.code[start : end+1]}
		n := body.Count(opcode)
		if n == 0 {
			continue
		}
		if start > lastEnd && n > best.Count(opcode) {
			best = body
		}
		lastEnd = end
	}
	return best
}

// The limits of one multiprocessor of compute capability 9.0.
const (
	warpSize      = 32
	maxWarps      = 64
	maxBlocks     = 32
	registerBanks = 4 // a warp takes all of its registers from one
	bankRegisters = 16 << 10
	registerGrain = 8 // of a thread's registers
	sharedBytes   = 228 << 10
	blockReserve  = 1 << 10 // shared bytes that the system takes for each block
)

// ResidentWarps returns the mean number of warps that each of so many sm_90 multiprocessors
// holds when a launch starts.
func (k *Kernel) ResidentWarps(blocks, threads, multiprocessors int) float64 {
	warps := (threads + warpSize - 1) / warpSize
	registers := (max(k.Registers, 1) + registerGrain - 1) / registerGrain * registerGrain
	fit := min(maxBlocks, maxWarps/warps, registerBanks*(bankRegisters/(registers*warpSize))/warps, sharedBytes/(k.Shared+blockReserve))
	return float64(warps) * min(float64(fit), float64(blocks)/float64(multiprocessors))
}
