package cflags

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/troika/troika/internal/ctools/unity"
)

// A binary is a built program.
type binary struct {
	path   string
	digest string
}

// A builder builds configs in a scratch directory.
type builder struct {
	*compiler
	sources []unity.Source
	dir     string
	jobs    int
	// train runs an instrumented program on the user's input.
	train func(ctx context.Context, b *binary) error

	units    map[string][]unity.Source // the merged program, by the flags that its macros depend on
	profiles map[string]string         // directories that hold a profile, by config
	count    int
}

// fresh returns an unused path in the scratch directory.
func (b *builder) fresh(suffix string) string {
	b.count++
	return filepath.Join(b.dir, strconv.Itoa(b.count)+suffix)
}

// build builds c, with whatever merging and training it needs.
func (b *builder) build(ctx context.Context, c config) (*binary, error) {
	sources := b.sources
	if c[merged] != "" {
		var err error
		if sources, err = b.merge(ctx, c); err != nil {
			return nil, err
		}
	}
	if c[profiled] == "" {
		return b.compile(ctx, sources, b.dir, c.flags())
	}
	// Most flags act after the point at which the profile is taken, so that one profile serves
	// many candidates. The compiler is told to refuse a profile that does not fit.
	family := c.only(level, arch, merged, fastMath).String()
	if dir := b.profiles[family]; dir != "" {
		if built, err := b.compile(ctx, sources, dir, append(c.flags(), b.useProfile(dir, true)...)); err == nil {
			return built, nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
		delete(b.profiles, family)
	}
	dir := b.fresh("")
	if err := b.profile(ctx, sources, dir, c.flags()); err != nil {
		return nil, err
	}
	b.profiles[family] = dir
	return b.compile(ctx, sources, dir, append(c.flags(), b.useProfile(dir, false)...))
}

func (b *builder) useProfile(dir string, strict bool) []string {
	flags := []string{"-fprofile-use", "-fprofile-correction", "-Werror=coverage-mismatch"}
	if b.clang {
		flags = []string{"-fprofile-use=" + filepath.Join(dir, "default.profdata"), "-Werror=backend-plugin"}
	}
	if !strict {
		flags = flags[:len(flags)-1]
	}
	return flags
}

// profile leaves a profile in dir. Gcc looks for it beside the objects.
func (b *builder) profile(ctx context.Context, sources []unity.Source, dir string, flags []string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	generate := "-fprofile-generate"
	if b.clang {
		generate += "=" + filepath.Join(dir, "raw")
	}
	instrumented, err := b.compile(ctx, sources, dir, append(flags, generate))
	if err != nil {
		return err
	}
	defer os.Remove(instrumented.path)
	if err := b.train(ctx, instrumented); err != nil || !b.clang {
		return err
	}
	_, err = b.tool.Output(ctx, b.profdata(ctx), "merge", "-o", filepath.Join(dir, "default.profdata"), filepath.Join(dir, "raw"))
	return err
}

// merge returns the merged unit and the files that stay apart from it.
func (b *builder) merge(ctx context.Context, c config) ([]unity.Source, error) {
	macros, err := b.macros(ctx, append(c.flags(), "-w")...)
	if err != nil {
		return nil, err
	}
	if known, ok := b.units[macros]; ok {
		return known, nil
	}
	sources := slices.Clone(b.sources)
	for i := range sources {
		sources[i].Flags = unity.SortFlags(slices.Concat(c.flags(), sources[i].Flags.Compile))
	}
	result, err := unity.Merge(ctx, sources)
	if err != nil {
		return nil, err
	}
	if len(result.Merged) < 2 {
		return nil, errors.New("no two files can be merged")
	}
	all := unity.Source{Path: b.fresh(".c"), Compiler: result.Merged[0].Compiler}
	all.Flags.Compile = slices.DeleteFunc(result.Flags, func(flag string) bool {
		return !slices.ContainsFunc(b.sources, func(s unity.Source) bool { return slices.Contains(s.Flags.Code, flag) })
	})
	units := []unity.Source{all}
	for _, s := range b.sources {
		if slices.ContainsFunc(result.Separate, func(apart unity.Separate) bool { return apart.Location() == s.Location() }) {
			units = append(units, s)
		}
	}
	b.units[macros] = units
	return units, os.WriteFile(all.Path, result.Text, 0o600)
}

// compile compiles sources to objects in dir, and links them.
func (b *builder) compile(ctx context.Context, sources []unity.Source, dir string, flags []string) (*binary, error) {
	flags = append(flags, "-Wno-error") // which warnings appear depends on the flags
	objects := make([]string, len(sources))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(b.jobs)
	for i, s := range sources {
		objects[i] = filepath.Join(dir, fmt.Sprintf("unit%d.o", i))
		tool := b.tool
		tool.Dir = s.Dir
		s.Flags.Compile = slices.Concat(flags, s.Flags.Compile, flags[len(flags)-1:]) // the user's flags have the last word
		group.Go(func() error {
			_, err := tool.Output(groupCtx, s.Command("-c", "-o", objects[i])...)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	path, user := b.fresh(".bin"), b.sources[0].Flags
	if _, err := b.ask(ctx, slices.Concat(flags, user.Code, []string{"-w", "-o", path}, objects, user.Link)...); err != nil {
		return nil, err
	}
	digest, err := digestBinary(path)
	return &binary{path, digest}, err
}

// digestBinary fingerprints what a program loads, leaving out debugging data, which records the flags.
func digestBinary(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	parts := []io.Reader{file}
	if program, err := elf.NewFile(file); err == nil {
		parts = nil
		for _, s := range program.Sections {
			if s.Flags&elf.SHF_ALLOC != 0 && s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NOTE {
				parts = append(parts, s.Open())
			}
		}
	}
	hash := sha256.New()
	_, err = io.Copy(hash, io.MultiReader(parts...))
	return hex.EncodeToString(hash.Sum(nil)[:12]), err
}

// buildWithin is build with a limit, since some parameters make the compiler run almost for ever.
func (b *builder) buildWithin(ctx context.Context, c config, limit time.Duration) (*binary, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	built, err := b.build(limited, c)
	var rejected *failure
	if err != nil && ctx.Err() == nil && !errors.As(err, &rejected) {
		err = &failure{DidNotBuild, err.Error()}
	}
	return built, err
}
