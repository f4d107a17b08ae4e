package troika

import (
	"fmt"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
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

// preamble is what every fragment may use without declaring it.
const preamble = `package page

import (
	"context"
	"fmt"
	"image"
	"math"
	"net/http"
	"os"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/troika/troika/balance"
	"github.com/troika/troika/cluster"
	"github.com/troika/troika/energy"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
	"github.com/troika/troika/kmath"
	"github.com/troika/troika/monitor"
	"github.com/troika/troika/npy"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
	"github.com/troika/troika/schedule"
)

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
	return preamble + top.String() + "\nfunc _() {" + body.String() + closing.String() + "}\n"
}

// The tutorial's files are built and run by TestInstall.
func TestTheGoInTheDocsCompiles(t *testing.T) {
	if testing.Short() {
		t.Skip("builds every public package without cgo")
	}
	need(t, "go")
	files := map[string]string{}
	for _, page := range slices.DeleteFunc(pages(t), func(page string) bool { return filepath.Base(page) == "tutorial.md" }) {
		var fragments []block
		name := strings.TrimSuffix(filepath.Base(page), ".md")
		for _, b := range blocks(t, page) {
			if b.language == "go" && b.isFile() {
				files[fmt.Sprintf("%s%d/file.go", name, b.line)] = b.text
			} else if b.language == "go" {
				fragments = append(fragments, b)
				files[name+"/page.go"] = asSource(filepath.Base(page), fragments)
			}
		}
	}
	dir := fixture.Module(t, files)
	t.Setenv("CGO_ENABLED", "0")
	_, err := compiler.Generate(dir, "./...")
	require.NoError(t, err)

	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.LoadSyntax}, "./...")
	require.NoError(t, err)
	require.Greater(t, len(loaded), len(files))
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
	}
}

func TestEveryPublicPackageHasAnExampleWithOutput(t *testing.T) {
	// The bench command prints timings, and nothing else can use its suites.
	private := regexp.MustCompile(`/(internal|bench)(/|$)`)
	for line := range strings.Lines(run(t, ".", "go", "list", "./...")) {
		path := strings.TrimSpace(line)
		if private.MatchString(path) {
			continue
		}
		tests, err := filepath.Glob("." + strings.TrimPrefix(path, module) + "/*_test.go")
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(tests, func(name string) bool {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			require.NoError(t, err)
			return slices.ContainsFunc(doc.Examples(file), func(e *doc.Example) bool { return e.Output != "" })
		}), "%s has none", path)
	}
}
