package unity

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSortFlags(t *testing.T) {
	f := SortFlags(strings.Fields("-c -o a.o -MD -MF a.d -I inc -DX=1 -include c.h -O2 -fwrapv --param x=1 -lm -L lib x.a -Wl,-z,now -Wall " +
		"-Xclang -include-pch -Xclang p.pch -Xclang -include -Xclang p.h"))
	require.Equal(t, strings.Fields("-I inc -DX=1 -include c.h -O2 -fwrapv --param x=1 -Wall -Xclang -include -Xclang p.h"), f.Compile)
	require.Equal(t, strings.Fields("-O2 -fwrapv --param x=1 -Wall"), f.Code)
	require.Equal(t, strings.Fields("-lm -L lib x.a -Wl,-z,now"), f.Link)
}

func TestWhatIsC(t *testing.T) {
	for command, want := range map[string]bool{"gcc a.c": true, "gcc -x c a.inc": true, "gcc a.C": false, "gcc -xc++ a.c": false, "g++-12 a.c": false} {
		words := strings.Fields(command)
		s := Source{Compiler: words[:1], Flags: SortFlags(words[1:]), Path: words[len(words)-1]}
		assert.Equal(t, want, s.isC(), command)
	}
}

// Each case is the flags of several files, all with floating point, and then those of the merged unit and how many files it has.
func TestFlagsOfTheMergedUnit(t *testing.T) {
	for _, c := range []struct {
		files, want string
		merged      int
	}{
		{"-O1 | -O2 -g | -O2 -pthread", "-O2 -g -pthread", 3},
		{"-Wall -Werror -pedantic-errors | -Wno-int-conversion", "-Wno-int-conversion", 2},
		{"-fPIC | -fPIC", "-fPIC", 2},
		{"-fPIC | -fPIE", "-fPIE", 2},
		{"-fPIC | ", "", 2},
		{"-std=c99 | -std=iso9899:2011", "-std=c11", 2},
		{"-std=gnu89 -std=gnu99 | -std=gnu2x", "-std=gnu2x", 2},
		{"-std=gnu11 | ", "", 2},
		{"-std=gnu11 | -std=c11", "-std=gnu11", 1},
		{"-ansi | -std=c99", "-ansi", 1},
		{"-O2 | -O0", "-O2", 1},
		{"-Ofast -fno-fast-math | -O3", "-Ofast -fno-fast-math", 1},
		{"-fwrapv | -Wa,-mx86-used-note=no -fwrapv", "-fwrapv", 1},
	} {
		var units []*unit
		for flags := range strings.SplitSeq(c.files, "|") {
			u := &unit{Source: Source{Compiler: []string{"cc"}, Flags: SortFlags(strings.Fields(flags))}}
			require.NoError(t, u.analyse("double x;"))
			units = append(units, u)
		}
		separateByFlags(units)
		assert.Len(t, mergeable(units), c.merged, c.files)
		assert.Equal(t, c.want, strings.Join(commonFlags(mergeable(units)), " "), c.files)
	}
}

// Sorting what has been sorted changes nothing, and flags for code are among those for compiling.
func FuzzSortFlags(f *testing.F) {
	f.Add("-c -o a.o -I inc -DX -x c -O2 --param x=1 -lm a.o -std=c90")
	f.Add("-Ofast -Xclang -include -Xclang p.h -Xlinker -z -Wp,-MD,a.d -fPIC -ansi @file")
	f.Fuzz(func(t *testing.T, line string) {
		// The last word is the value of a flag that would otherwise have none.
		flags := SortFlags(append(strings.Fields(line), "-g"))
		assert.Subset(t, flags.Compile, flags.Code)
		assert.ElementsMatch(t, flags.Code, slices.Concat(flags.meaning, flags.loose))
		assert.Equal(t, flags.Link, SortFlags(flags.Link).Link)
		assert.Equal(t, flags.Compile, SortFlags(flags.Compile).Compile)
		units := []*unit{{Source: Source{Flags: flags}}, {}}
		assert.Subset(t, commonFlags(units), flags.meaning)
	})
}
