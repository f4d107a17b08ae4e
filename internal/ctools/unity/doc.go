// Package unity merges C source files into one translation unit.
//
// The user's compiler preprocesses each file with its own flags, so no macro
// survives to leak. A C front end parses the result, and every identifier is
// resolved to the file-scope entity that it names, if any. Declarations that
// nothing uses are dropped, types that several files define alike become one,
// and the other clashes are renamed. What only a linker can settle, such as weak
// symbols and the order of sections, is looked for next. The compiler then checks
// the merged text. A file that cannot be merged safely is left out, with the reason.
package unity
