package load

import (
	"go/types"
	"slices"
	"strings"
)

// maxInstances bounds the translations of one generic kernel.
const maxInstances = 32

// Instances returns k, or if it is generic, a copy for each list of type arguments that its
// constraints allow. An approximation such as ~float32 gives one copy, which serves all its types.
func (p *Program) Instances(k *Kernel) ([]*Kernel, error) {
	sig := p.Info.Defs[k.Func.Name].Type().(*types.Signature)
	if sig.TypeParams().Len() == 0 {
		return []*Kernel{k}, nil
	}
	lists := [][]types.Type{nil}
	for param := range sig.TypeParams().TypeParams() {
		choices := typesIn(param.Constraint(), nil)
		choices = slices.DeleteFunc(choices, func(t types.Type) bool {
			return t == types.Typ[types.String] || !types.Satisfies(t, param.Constraint().Underlying().(*types.Interface))
		})
		if len(choices) == 0 || slices.ContainsFunc(choices, HoldsReferences) {
			return nil, p.Errorf(param.Obj().Pos(), "the constraint of %s must list the types to translate %s for, which are made of numbers and bools, as in [%[1]s float32 | float64]",
				param.Obj().Name(), k.Name)
		}
		if len(lists)*len(choices) > maxInstances {
			return nil, p.Errorf(param.Obj().Pos(), "the constraints of %s allow over %d lists of type arguments, and each is translated; list only the types that you use", k.Name, maxInstances)
		}
		var longer [][]types.Type
		for _, list := range lists {
			for _, t := range choices {
				longer = append(longer, append(slices.Clip(list), t))
			}
		}
		lists = longer
	}
	var instances []*Kernel
	for _, list := range lists {
		instance := *k
		instance.TypeArgs = list
		instances = append(instances, &instance)
	}
	return instances, nil
}

// typesIn appends the types that a constraint names, unless the list has them.
func typesIn(constraint types.Type, list []types.Type) []types.Type {
	switch u := constraint.Underlying().(type) {
	case *types.Interface:
		for embedded := range u.EmbeddedTypes() {
			list = typesIn(embedded, list)
		}
	case *types.Union:
		for term := range u.Terms() {
			list = typesIn(term.Type(), list)
		}
	default:
		if !slices.ContainsFunc(list, func(t types.Type) bool { return types.Identical(t, constraint) }) {
			list = append(list, types.Unalias(constraint))
		}
	}
	return list
}

// Instance returns the kernel's name with any type arguments, which spell writes.
func (k *Kernel) Instance(spell func(types.Type) string) string {
	if k.TypeArgs == nil {
		return k.Name
	}
	var args []string
	for _, t := range k.TypeArgs {
		args = append(args, spell(t))
	}
	return k.Name + "[" + strings.Join(args, ", ") + "]"
}
