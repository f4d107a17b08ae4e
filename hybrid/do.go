package hybrid

import (
	"fmt"
	"reflect"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/memory"
)

// Do is a step on the host. It runs on the caller's goroutine once the calls before it have
// finished and stored their results. It may Read and Write arrays, read and edit wrapped slices,
// and run other loops; the chain's arrays are not locked meanwhile. An error from f ends the run
// and is returned wrapped, unless it is [Stop].
func Do(f func() error) Call {
	// This is inlined, so that a call which only serves Using stays on the stack.
	if f == nil {
		return Call{&chain.Call{Err: errNilDo}}
	}
	return Call{&chain.Call{Func: &chain.Func{Run: f}}}
}

var errNilDo = errs.Invalid("Do of a nil function")

// Use is data that a function declares, made by [In] or [Out].
type Use struct {
	data  any
	write bool
}

// In declares data that a function only reads: an *[Array], or else a pointer or a slice, which
// stands for the memory that it refers to directly.
func In(data any) Use { return Use{data, false} }

// Out is [In] for data that a function writes, and may also read.
func Out(data any) Use { return Use{data, true} }

// Using returns a [Do] that touches only the given data. In a chain, no other wrapped slice is
// brought up to date for it. As a task it waits only for those that conflict with it, and with
// no data for none.
func (c Call) Using(data ...Use) Call {
	switch {
	case c.c != nil && c.c.Err != nil:
		return Refuse(c.c.Err) // not c, which can then stay on the stack
	case c.c == nil || c.c.Func == nil || c.c.Func.Declared:
		return Refuse(errs.Invalid("Using applies once, and only to a Do"))
	}
	declared := declare(chain.NewDeclaredFunc(c.c.Func.Run), data)
	declared.Func.Run = c.c.Func.Run
	return Call{declared}
}

// Func is a step on the host that works on its arrays in place. [Data] gives f the nth array
// among the declared data, whole and current. The arrays are locked while f runs, so a method or
// a loop that would wait for one of them returns [ErrInvalid]. Otherwise it is like a [Do] with
// [Call.Using].
func Func(f func(Part) error, data ...Use) Call {
	if f == nil {
		return Refuse(errs.Invalid("Func of a nil function"))
	}
	c := declare(chain.NewDeclaredFunc(f), data)
	c.Func.InPlace = true
	c.Func.Run = func() error {
		return engine.InPlace(c.Arrays, c.Func.Writes, func(views []abi.View) error {
			return f(Part{args: handwritten.Arguments{Arrays: c.Arrays, Views: views}})
		})
	}
	return Call{c}
}

func declare(c *chain.Call, data []Use) *chain.Call {
	f := c.Func
	for i, u := range data {
		operand, isArray := u.data.(Operand)
		switch v := reflect.ValueOf(u.data); {
		case isArray && operand.array() != nil && operand.array().Temp != nil:
			c.Err = fmt.Errorf("datum %d of a function: %w", i+1, memory.ErrTemp)
		case isArray && operand.array() != nil:
			if c.Arrays == nil {
				c.Arrays = make([]*memory.Array, 0, len(data))
			}
			c.Arrays, f.Writes = append(c.Arrays, operand.array()), append(f.Writes, u.write)
		case !isArray && v.Kind() == reflect.Pointer && !v.IsNil():
			f.Memory = append(f.Memory, chain.MemoryUse{At: v.UnsafePointer(), Size: int(v.Type().Elem().Size()), Write: u.write})
		case v.Kind() == reflect.Slice:
			f.Memory = append(f.Memory, chain.MemoryUse{At: v.UnsafePointer(), Size: v.Len() * int(v.Type().Elem().Size()), Write: u.write})
		default:
			c.Err = errs.Invalid("datum %d of a function, of type %T, is nil or is not an *Array, a pointer or a slice", i+1, u.data)
		}
	}
	return c
}
