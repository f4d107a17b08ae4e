package unity

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadDatabase reads a compile_commands.json file, or the one in a directory.
// Each source gets the extra flags after its own. Of a file's entries the first counts.
func ReadDatabase(path string, extra []string) ([]Source, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "compile_commands.json")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var entries []struct {
		Directory, File, Command string
		Arguments                []string
	}
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	if err := json.NewDecoder(text).Decode(&entries); err != nil {
		return nil, fmt.Errorf("%s is not a compilation database, which is a JSON list of commands: %w", path, err)
	}

	var sources []Source
	seen := map[string]bool{}
	for i, e := range entries {
		argv := e.Arguments
		if len(argv) == 0 {
			if argv, err = shellquote.Split(e.Command); err != nil {
				return nil, fmt.Errorf("%s: the command of entry %d: %w", path, i+1, err)
			}
		}
		if len(argv) == 0 || e.File == "" {
			return nil, fmt.Errorf(`%s: entry %d needs "file", and "command" or "arguments"`, path, i+1)
		}
		if !filepath.IsAbs(e.Directory) {
			e.Directory = filepath.Join(filepath.Dir(path), e.Directory)
		}
		if len(argv) > 1 && slices.Contains([]string{"ccache", "sccache", "distcc"}, filepath.Base(argv[0])) {
			argv = argv[1:]
		}
		args := slices.DeleteFunc(argv[1:], func(arg string) bool { return arg == e.File })
		s := Source{Path: e.File, Dir: e.Directory, Compiler: argv[:1], Flags: SortFlags(slices.Concat(args, extra))}
		s.Flags.Link = SortFlags(extra).Link // a compile command's other words only spell the file another way
		if !seen[s.Location()] {
			seen[s.Location()] = true
			sources = append(sources, s)
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("%s lists no files", path)
	}
	return sources, nil
}
