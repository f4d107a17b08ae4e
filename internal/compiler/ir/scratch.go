package ir

import (
	"go/token"
	"slices"
)

// Arena is the scratch that a kernel makes with one type of element. It has a Local for each
// scalar in that type, and a Part for each call of make.
type Arena struct{ Parts []*Part }

// Part is the room that one call of make has in an Arena. It is used again if the call is repeated.
type Part struct {
	Arena *Arena
	Pos   token.Pos // of the call
}

// NewPart adds a Part at the end.
func (a *Arena) NewPart(pos token.Pos) *Part {
	a.Parts = append(a.Parts, &Part{a, pos})
	return a.Parts[len(a.Parts)-1]
}

// Reserve asks for Len elements in a Part, and is the index of the first, an I64. No emitter
// sees it, since opt.PlaceScratch replaces it.
type Reserve struct {
	Part *Part
	Len  Expr
}

func (e *Reserve) Type() Type { return I64 }

// OwnLimit starts the description of a fault that Go itself does not have.
const OwnLimit = "a kernel cannot "

// Scratch returns the Locals whose length is known only when a call is made.
func (k *Kernel) Scratch() []*Local {
	return slices.DeleteFunc(slices.Clone(k.Locals), func(l *Local) bool { return l.Length == nil })
}

// NoRoomSite returns the site at which a kernel with Scratch faults if there is no memory for it.
func (k *Kernel) NoRoomSite() int { return len(k.Desc.Sites) - 1 }
