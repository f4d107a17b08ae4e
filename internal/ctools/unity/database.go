package unity

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on the files that hold commands.
const (
	maxDatabaseBytes = 256 << 20
	maxResponseBytes = 1 << 20
	maxResponseFiles = 100 // for one command, however they nest
)

// An entry is one command of a compilation database.
type entry struct {
	Directory, File, Command string
	Arguments                []string
}

// ReadDatabase reads a compile_commands.json file, or the one in a directory.
// Each source gets the extra flags after its own. Of a file's entries the first counts.
func ReadDatabase(path string, extra []string) ([]Source, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "compile_commands.json")
	}
	text, err := readText(path, maxDatabaseBytes)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) { // decoding would change the bytes of a path or macro, and say nothing
		return nil, fmt.Errorf("%s is not UTF-8, as JSON must be: convert it, or name the files and flags yourself", path)
	}
	var entries []entry
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, fmt.Errorf("%s is not a compilation database, which is one JSON list of commands: %w", path, err)
	}

	var sources []Source
	seen := map[string]bool{}
	for i, e := range entries {
		if !filepath.IsAbs(e.Directory) {
			e.Directory = filepath.Join(filepath.Dir(path), e.Directory)
		}
		s, err := e.source(extra)
		if err != nil {
			return nil, fmt.Errorf("%s, entry %d: %w", path, i+1, err)
		}
		header := hasPrefix(filepath.Ext(s.Path), ".h") || strings.HasSuffix(s.Flags.language, "-header") // precompiled, or listed for editors
		if location := filepath.Clean(s.Location()); !seen[location] && !header {
			seen[location] = true
			sources = append(sources, s)
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("%s lists no files to compile", path)
	}
	return sources, nil
}

func (e entry) source(extra []string) (s Source, err error) {
	argv := e.Arguments
	if len(argv) == 0 {
		if argv, err = shellquote.Split(e.Command); err != nil {
			return s, fmt.Errorf("the command: %w", err)
		}
	}
	if len(argv) == 0 || e.File == "" {
		return s, errors.New(`it needs "file", and "command" or "arguments"`)
	}
	for len(argv) > 1 && slices.Contains([]string{"ccache", "sccache", "distcc", "icecc"}, filepath.Base(argv[0])) {
		argv = argv[1:]
	}
	args, err := ExpandResponseFiles(e.Directory, argv[1:])
	if err != nil {
		return s, err
	}
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == e.File })
	s = Source{Path: e.File, Dir: e.Directory, Compiler: argv[:1], Flags: SortFlags(slices.Concat(args, extra))}
	// The command may spell the file another way, and __FILE__ is that spelling.
	for _, word := range s.Flags.Link {
		if other := (Source{Path: word, Dir: s.Dir}); filepath.Clean(other.Location()) == filepath.Clean(s.Location()) {
			s.Path = word
		}
	}
	s.Flags.Link = SortFlags(extra).Link
	return s, nil
}

// ExpandResponseFiles replaces each argument @file by the arguments in that file, which is relative to dir.
// Like the compiler, it leaves one that names no file.
func ExpandResponseFiles(dir string, args []string) ([]string, error) {
	args = slices.Clone(args)
	for i, files := 0, 0; i < len(args); i++ {
		path, ok := strings.CutPrefix(args[i], "@")
		if !ok || path == "" {
			continue
		}
		text, err := readText(Source{Path: path, Dir: dir}.Location(), maxResponseBytes)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if files++; files > maxResponseFiles {
			return nil, fmt.Errorf("one command reads over %d response files: does %s name itself?", maxResponseFiles, path)
		}
		words, err := shellquote.Split(string(bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))))
		if err != nil {
			return nil, fmt.Errorf("the response file %s: %w", path, err)
		}
		args = slices.Replace(args, i, i+1, words...)
		i--
	}
	return args, nil
}

// readText reads a file, decoding it as its byte order mark says if it has one.
func readText(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d MiB: is it the right file?", path, limit>>20)
	}
	return text, err
}
