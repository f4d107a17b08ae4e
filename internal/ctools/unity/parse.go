package unity

import (
	"cmp"
	"fmt"
	"reflect"
	"sort"
	"strings"
	"sync"

	"modernc.org/cc/v4"
)

// A role is what an identifier or string does where it stands.
type role uint8

const (
	reference     role = iota // an ordinary identifier in use
	notAName                  // a member or label
	attributeName             // such as weak
	symbolText                // a string that may name symbols
	declared                  // see syntax.declarators
	tagUse
	tagDefinition // or "struct s;", which also declares in the current scope
)

// A declarator is one declaration of an ordinary identifier.
type declarator struct {
	storage
	function    bool
	bare        bool // only the name, so the specifiers give the whole type
	initialised bool
	enumerator  bool
	body        int // the token that opens a function's body, or 0
	named       int // the token of the typedef name or typeof among its specifiers, or 0
}

type storage struct{ typedef, static, extern, inline, register bool }

// syntax is what the front end has found out about a unit, by token index.
type syntax struct {
	u           *unit
	offsets     []int32
	declarators map[int]declarator
	scopes      map[int]int // first token to last
}

// parse runs the front end on a unit.
func (u *unit) parse() (s *syntax, err error) {
	plain, err := u.plainText()
	if err != nil {
		return nil, err
	}
	defer func() { // the front end panics on some syntax that it does not know
		if r := recover(); r != nil {
			err = fmt.Errorf("the C front end failed on it: %v", r)
		}
	}()
	s = &syntax{u: u, offsets: plain.offsets, declarators: map[int]declarator{}, scopes: map[int]int{}}
	abi, err := cc.NewABI("linux", "amd64") // required, though parsing makes no use of sizes
	if err != nil {
		return nil, err
	}
	ast, err := cc.Parse(&cc.Config{ABI: abi}, []cc.Source{{Name: "unit", Value: plain.text}})
	if err != nil {
		return nil, s.explain(err, plain.text)
	}
	for list := ast.TranslationUnit; list != nil; list = list.TranslationUnit {
		s.walk(list.ExternalDeclaration)
	}
	return s, nil
}

// explain restates the front end's first complaint with its place in the user's file.
func (s *syntax) explain(err error, text []byte) error {
	var line, column int
	if n, _ := fmt.Sscanf(err.Error(), "unit:%d:%d:", &line, &column); n < 2 {
		return fmt.Errorf("the C front end cannot read it: %w", err)
	}
	offset := column - 1
	for l := range strings.Lines(string(text)) {
		if line--; line == 0 {
			break
		}
		offset += len(l)
	}
	t := s.u.tokens[s.indexAt(offset)]
	return fmt.Errorf("the C front end does not know the syntax near %q at %s", t.text, t.where())
}

func (s *syntax) indexAt(offset int) int {
	return max(0, sort.Search(len(s.offsets), func(i int) bool { return int(s.offsets[i]) > offset })-1)
}

// index returns the index of a token, or that of the first sentinel if the unit has no such token.
func (s *syntax) index(t cc.Token) int { return s.indexAt(t.Position().Offset) }

func (s *syntax) mark(t cc.Token, r role) int {
	i := s.index(t)
	if i == 0 || plainName(s.u.tokens[i].text) != t.SrcStr() {
		return 0
	}
	s.u.tokens[i].role = r
	return i
}

func (s *syntax) declare(name cc.Token, d declarator) {
	if i := s.mark(name, declared); i > 0 {
		s.declarators[i] = d
	}
}

// bracketScope records a scope that lasts as long as the brackets that open at t.
func (s *syntax) bracketScope(t cc.Token) {
	if i := s.index(t); s.scopes[i] == 0 {
		s.scopes[i] = int(s.u.tokens[i].match)
	}
}

// walk visits a node and all below it. Findings are kept by position, so the order does not matter.
func (s *syntax) walk(node cc.Node) {
	s.visit(node)
	v := reflect.ValueOf(node).Elem()
	for _, i := range childFields(v.Type()) {
		if child := v.Field(i); !child.IsNil() {
			if n := child.Interface().(cc.Node); !reflect.ValueOf(n).IsNil() {
				s.walk(n)
			}
		}
	}
}

var children sync.Map // reflect.Type to []int

func childFields(t reflect.Type) []int {
	if known, ok := children.Load(t); ok {
		return known.([]int)
	}
	var fields []int
	for i := range t.NumField() {
		if f := t.Field(i); f.IsExported() && f.Type.Kind() != reflect.Struct && f.Type.Implements(reflect.TypeFor[cc.Node]()) {
			fields = append(fields, i)
		}
	}
	children.Store(t, fields)
	return fields
}

func (s *syntax) visit(node cc.Node) {
	switch n := node.(type) {
	case *cc.FunctionDefinition:
		s.function(n.DeclarationSpecifiers, n.Declarator, n.CompoundStatement)
	case *cc.BlockItem:
		if n.Declarator != nil { // a nested function, which has no linkage
			s.function(nil, n.Declarator, n.CompoundStatement)
		}
	case *cc.Declaration:
		if n.Declarator != nil { // __auto_type
			s.declare(n.Declarator.NameTok(), declarator{initialised: true})
		}
		for list := n.InitDeclaratorList; list != nil; list = list.InitDeclaratorList {
			d, _ := s.describe(n.DeclarationSpecifiers, list.InitDeclarator.Declarator)
			d.initialised = list.InitDeclarator.Initializer != nil
			s.declare(list.InitDeclarator.Declarator.NameTok(), d)
		}
	case *cc.ParameterDeclaration:
		if n.Declarator != nil {
			s.declare(n.Declarator.NameTok(), declarator{initialised: true})
		}
	case *cc.DirectDeclarator:
		if isFunction(n) {
			s.bracketScope(n.Token)
		}
		for list := n.IdentifierList; list != nil; list = list.IdentifierList {
			for _, t := range []cc.Token{list.Token, list.Token2} {
				if t.Ch != ',' {
					s.declare(t, declarator{initialised: true})
				}
			}
		}
	case *cc.DirectAbstractDeclarator:
		if n.ParameterTypeList != nil {
			s.bracketScope(n.Token)
		}
	case *cc.CompoundStatement:
		s.bracketScope(n.Token)
	case *cc.IterationStatement:
		if n.Declaration != nil {
			s.scopes[s.index(n.Token)] = s.lastToken(n.Statement)
		}
	case *cc.StructOrUnionSpecifier:
		s.tag(n.Token, n.Case == cc.StructOrUnionSpecifierDef)
	case *cc.EnumSpecifier:
		s.tag(n.Token2, n.Case == cc.EnumSpecifierDef)
	case *cc.Enumerator:
		s.declare(n.Token, declarator{enumerator: true})
	default:
		s.visitNonNames(node)
	}
}

// lastToken returns the index of the token that ends a statement.
func (s *syntax) lastToken(n *cc.Statement) (last int) {
	switch {
	case n.CompoundStatement != nil:
		return s.index(n.CompoundStatement.Token2)
	case n.SelectionStatement != nil:
		return s.lastToken(cmp.Or(n.SelectionStatement.Statement2, n.SelectionStatement.Statement))
	case n.IterationStatement != nil && n.IterationStatement.Case != cc.IterationStatementDo:
		return s.lastToken(n.IterationStatement.Statement)
	}
	for _, t := range cc.NodeTokens(n) {
		last = max(last, s.index(t))
	}
	return last
}

// visitNonNames marks members and labels, which have name spaces of their own.
func (s *syntax) visitNonNames(node cc.Node) {
	switch n := node.(type) {
	case *cc.StructDeclarator:
		if n.Declarator != nil {
			s.mark(n.Declarator.NameTok(), notAName)
		}
	case *cc.Designator:
		if n.Case == cc.DesignatorField2 {
			s.mark(n.Token, notAName)
		}
	case *cc.LabeledStatement:
		if n.Case == cc.LabeledStatementLabel {
			s.mark(n.Token, notAName)
		}
	case *cc.JumpStatement:
		if n.Case == cc.JumpStatementGoto {
			s.mark(n.Token2, notAName)
		}
	case *cc.UnaryExpression:
		if n.Case == cc.UnaryExpressionLabelAddr {
			s.mark(n.Token2, notAName)
		}
	case *cc.LabelDeclaration:
		for _, t := range cc.NodeTokens(n.IdentifierList) {
			s.mark(t, notAName)
		}
	}
}

func (s *syntax) tag(name cc.Token, defines bool) {
	i := s.mark(name, tagUse)
	if i > 1 && (defines || s.u.tokens[i+1].text == ";" && strings.Contains(";{}", s.u.tokens[i-2].text)) {
		s.u.tokens[i].role = tagDefinition
	}
}

func (s *syntax) function(specifiers *cc.DeclarationSpecifiers, n *cc.Declarator, body *cc.CompoundStatement) {
	d, parameters := s.describe(specifiers, n)
	d.body = s.index(body.Token)
	s.declare(n.NameTok(), d)
	if parameters != nil {
		s.scopes[s.index(parameters.Token)] = s.index(body.Token2)
	}
}

func isFunction(n *cc.DirectDeclarator) bool {
	return n.Case == cc.DirectDeclaratorFuncParam || n.Case == cc.DirectDeclaratorFuncIdent
}

// describe reads a declarator. If it declares a function, the second result holds that function's parameters.
func (s *syntax) describe(specifiers *cc.DeclarationSpecifiers, n *cc.Declarator) (d declarator, parameters *cc.DirectDeclarator) {
	for ; specifiers != nil; specifiers = specifiers.DeclarationSpecifiers {
		if f := specifiers.FunctionSpecifier; f != nil && f.Case == cc.FunctionSpecifierInline {
			d.inline = true
		}
		if t := specifiers.TypeSpecifier; t != nil && (t.Case == cc.TypeSpecifierTypeName || t.Case == cc.TypeSpecifierTypeofExpr || t.Case == cc.TypeSpecifierTypeofType) {
			d.named = s.index(t.Token)
		}
		if class := specifiers.StorageClassSpecifier; class != nil {
			d.typedef = d.typedef || class.Case == cc.StorageClassSpecifierTypedef
			d.static = d.static || class.Case == cc.StorageClassSpecifierStatic
			d.extern = d.extern || class.Case == cc.StorageClassSpecifierExtern
			d.register = d.register || class.Case == cc.StorageClassSpecifierRegister
		}
	}
	// The derivation nearest to the name decides what the name is.
	d.bare = true
	for n != nil {
		if n.Pointer != nil {
			d.bare, parameters = false, nil
		}
		direct := n.DirectDeclarator
		for ; direct.DirectDeclarator != nil; direct = direct.DirectDeclarator {
			d.bare, parameters = false, nil
			if isFunction(direct) {
				parameters = direct
			}
		}
		n = direct.Declarator
	}
	d.function = parameters != nil
	return d, parameters
}
