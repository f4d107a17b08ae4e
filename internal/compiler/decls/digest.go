package decls

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"io"
	"path"
	"strings"
)

// Digest returns a short hash of d that comments and layout do not change.
func (s *Set) Digest(d *Decl) string {
	if s.digests == nil {
		s.digests = map[*Decl]string{}
	}
	if s.digests[d] == "" {
		s.digests[d] = s.digest(d)
	}
	return s.digests[d]
}

func (s *Set) digest(d *Decl) string {
	h := sha256.New()
	for _, c := range d.Directives() {
		fmt.Fprintln(h, strings.Fields(c.Text))
	}
	names := map[string]bool{}
	for _, n := range d.Nodes() {
		writeTokens(h, d.File.Src[n.Pos()-d.File.FileStart:n.End()-d.File.FileStart], names)
	}
	if names["iota"] {
		fmt.Fprintln(h, d.iota)
	}
	var imports [sha256.Size]byte // combined so that their order does not count
	for _, spec := range d.File.Imports {
		name := path.Base(strings.Trim(spec.Path.Value, "`\""))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if names[name] && name != "_" {
			for i, b := range sha256.Sum256([]byte(name + spec.Path.Value)) {
				imports[i] ^= b
			}
		}
	}
	h.Write(imports[:])
	if d.IsVar() {
		fmt.Fprintln(h, s.assignments(d.Name)) // one more, and it is no longer a table
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:8])
}

// writeTokens writes the tokens of src, less the commas and semicolons that
// come and go with line breaks, and adds its identifiers to names.
func writeTokens(w io.Writer, src []byte, names map[string]bool) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(src)), src, nil, 0)
	separator := ""
	for {
		_, tok, text := s.Scan()
		switch tok {
		case token.EOF:
			return
		case token.COMMA, token.SEMICOLON:
			separator = tok.String()
			continue
		case token.RBRACE, token.RPAREN, token.RBRACK:
			separator = ""
		case token.INT, token.FLOAT:
			text = strings.ToLower(text)
		case token.IDENT:
			names[text] = true
		}
		io.WriteString(w, separator+tok.String()+text+"\n") //nolint:errcheck // a hash never fails
		separator = ""
	}
}

// assignments counts the statements that assign to name or to part of it.
func (s *Set) assignments(name string) (count int) {
	for _, file := range s.Files {
		ast.Inspect(file.File, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.AssignStmt:
				if n.Tok == token.DEFINE {
					return true
				}
			case *ast.RangeStmt:
				if n.Tok == token.DEFINE {
					return true
				}
			}
			for _, e := range Targets(n) {
				if id := Root(e); id != nil && id.Name == name {
					count++
				}
			}
			return true
		})
	}
	return count
}
