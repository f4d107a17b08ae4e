package abi

import "reflect"

// Serves reports whether the code that a generic kernel has for the type Translated serves T too.
func Serves[Translated, T any]() bool {
	translated, t := reflect.TypeFor[Translated](), reflect.TypeFor[T]()
	return t == translated || translated.PkgPath() == "" && t.Kind() == translated.Kind() && t.ConvertibleTo(translated)
}
