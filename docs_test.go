package troika

import (
	"fmt"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/troika/troika/internal/compiler"
	"github.com/troika/troika/internal/compiler/fixture"
)

func pages(t *testing.T) []string {
	manual, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	return append(manual, "README.md", "CHANGELOG.md")
}

// A block is fenced code, or Go that a page hides between "<!-- go" and "-->".
type block struct {
	language, text string
	line           int
}

var fence = regexp.MustCompile("(?ms)^(?:```|<!-- )(\\w*)\n(.*?)^(?:```|-->)$")

func blocks(t *testing.T, page string) (all []block) {
	text := read(t, page)
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		all = append(all, block{text[at[2]:at[3]], text[at[4]:at[5]], 1 + strings.Count(text[:at[4]], "\n")})
	}
	return all
}

func (b block) isFile() bool { return regexp.MustCompile(`(?m)^package \w+$`).MatchString(b.text) }

// importable are the packages that a fragment may use without importing them.
var importable = []string{
	"context", "encoding/json", "errors", "fmt", "image", "log", "math", "net/http", "os", "slices", "time",
	"gonum.org/v1/gonum/mat",
	module + "/balance", module + "/cluster", module + "/energy", module + "/hybrid", module + "/kernels", module + "/kmath",
	module + "/monitor", module + "/npy", module + "/optimize", module + "/param", module + "/schedule",
}

// preamble is what every fragment may use without declaring it.
const preamble = `
var (
	ctx context.Context
	rt  *hybrid.Runtime
	err error
)
`

// signature is a function shown without its body, which must then have that type.
var signature = regexp.MustCompile(`(?m)^func (\w+)(\([^{}\n]*[^{},\n])$`)

// asSource joins a page's fragments into one file. Declarations go at the top
// level. Statements go in one function, where each sees those above it.
func asSource(page string, fragments []block) string {
	var top, body, closing strings.Builder
	for _, b := range fragments {
		text := fmt.Sprintf("\n//line %s:%d\n\n%s", page, b.line-1, b.text)
		if _, err := parser.ParseFile(token.NewFileSet(), "", "package page\n"+text, 0); err == nil {
			top.WriteString(signature.ReplaceAllString(text, "var _ func$2 = $1"))
		} else {
			body.WriteString("{" + text)
			closing.WriteString("}")
		}
	}
	source := preamble + top.String() + "\nfunc _() {" + body.String() + closing.String() + "}\n"
	header := "package page\n"
	for _, name := range importable {
		if regexp.MustCompile(`\b` + path.Base(name) + `\.[A-Z]`).MatchString(source) {
			header += fmt.Sprintf("import %q\n", name)
		}
	}
	return header + source
}

// addProgram adds a program that its page shows with its output. It becomes a
// library with an example in the folder "outputs", so that one executable runs all such programs.
func addProgram(files map[string]string, name, program, output string) {
	files[name+"/file.go"] = strings.NewReplacer("package main", "package "+name, "func main()", "func Main()").Replace(program)
	files["outputs/"+name+"_test.go"] = fmt.Sprintf("package outputs\nimport %q\nfunc Example_%s() {\n%[2]s.Main()\n/* Output:\n%s*/\n}\n",
		fixture.Path+"/"+name, name, output)
}

// The tutorial's files are built and run by TestInstall.
func TestTheGoInTheDocs(t *testing.T) {
	if testing.Short() {
		t.Skip("builds every public package without cgo")
	}
	need(t, "go")
	files := map[string]string{}
	for _, page := range slices.DeleteFunc(pages(t), func(page string) bool { return filepath.Base(page) == "tutorial.md" }) {
		var fragments []block
		name := strings.TrimSuffix(filepath.Base(page), ".md")
		all := blocks(t, page)
		for i, b := range all {
			switch {
			case b.language == "output":
				addProgram(files, fmt.Sprint(name, all[i-1].line), all[i-1].text, b.text)
			case b.language == "go" && b.isFile():
				files[fmt.Sprint(name, b.line)+"/file.go"] = b.text
			case b.language == "go":
				fragments = append(fragments, b)
				files[name+"/page.go"] = asSource(filepath.Base(page), fragments)
			}
		}
	}
	dir := fixture.Module(t, files)
	if t.Run("compiles", func(t *testing.T) { generateAndTypeCheck(t, dir) }) {
		fixture.Write(t, dir, map[string]string{"cookbook/cookbook_test.go": read(t, "testdata/cookbook_test.go")})
		run(t, dir, "go", "test", "-vet=off", "./cookbook", "./outputs")
	}
}

func generateAndTypeCheck(t *testing.T, dir string) {
	t.Setenv("CGO_ENABLED", "0")
	_, err := compiler.Generate(dir, "./...")
	require.NoError(t, err)

	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.LoadSyntax}, "./...")
	require.NoError(t, err)
	require.Greater(t, len(loaded), len(pages(t)))
	for _, pkg := range loaded {
		for _, problem := range pkg.Errors {
			// The compiler's list repeats the type checker's, and stops at the unused imports.
			unused := problem.Kind == packages.ListError || strings.Contains(problem.Msg, "and not used")
			if !unused || pkg.Name != "page" {
				t.Errorf("%v\n(a page declares what its fragments lack between the lines <!-- go and -->)", problem)
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(fence.ReplaceAllString(read(t, page), ""), -1) {
		words := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestLinksResolve(t *testing.T) {
	code, link := regexp.MustCompile("`[^`]*`"), regexp.MustCompile(`\]\(([^):]*)\)`) // a colon marks another site
	for _, page := range pages(t) {
		prose := code.ReplaceAllString(fence.ReplaceAllString(read(t, page), ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); assert.NoError(t, err, page) && anchor != "" {
				assert.Contains(t, anchors(t, target), anchor, "%s links to %s", page, match[1])
			}
		}
		if filepath.Dir(page) == "docs" {
			assert.True(t, strings.Contains(read(t, "README.md"), "("+filepath.ToSlash(page)+")"), "the README does not list %s", page)
		}
		if name := filepath.Base(page); filepath.Dir(page) == "docs" && name != "README.md" {
			assert.True(t, strings.Contains(read(t, "docs/README.md"), "("+name+")"), "the index does not list %s", page)
		}
	}
}

func TestEveryPublicPackageHasAnExampleWithOutput(t *testing.T) {
	// The bench command prints timings, and nothing else can use its suites.
	private := regexp.MustCompile(`/(internal|bench)(/|$)`)
	for line := range strings.Lines(run(t, ".", "go", "list", "./...")) {
		pkg := strings.TrimSpace(line)
		if private.MatchString(pkg) {
			continue
		}
		tests, err := filepath.Glob("." + strings.TrimPrefix(pkg, module) + "/*_test.go")
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(tests, func(name string) bool {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			require.NoError(t, err)
			return slices.ContainsFunc(doc.Examples(file), func(e *doc.Example) bool { return e.Output != "" })
		}), "%s has none", pkg)
	}
}
