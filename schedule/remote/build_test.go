package remote

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnotherVersionIsRefusedByName(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{Version: "2.0"})
	m := machine("laggard", echo)
	m.Version = "1.9"
	err := refusal(t, p.URL(), m)
	assert.ErrorIs(t, err, ErrRefused)
	assert.ErrorContains(t, err, `laggard: it has version "1.9" and the coordinator has "2.0"`)
	assert.Regexp(t, `machine refused.*laggard.*1\.9`, p.String())
	assert.Empty(t, p.scheduler.Workers())
}

func TestWhichBuildsAreTheSameVersion(t *testing.T) {
	built := func(digest, text string) build {
		info, err := debug.ParseBuildInfo(text)
		require.NoError(t, err)
		b := describe(info)
		b.Digest = digest
		return b
	}
	const (
		devel   = "path\tm/app\nmod\tm\t(devel)\t\n"
		release = "path\tm/app\nmod\tm\tv1.0.0\th1:x\n"
		commit  = devel + "build\tvcs.revision=aaa\n"
		edited  = commit + "build\tvcs.modified=true\n"
		linux   = "build\tGOOS=linux\n"
		windows = "build\tGOOS=windows\ndep\tregistry\tv1.0.0\th1:x\n"
		folder  = "dep\tlib\tv1.0.0\n=>\t../lib\t(devel)\t\n"
	)
	for _, c := range []struct{ ours, theirs, want string }{
		{release + linux, release + windows, "sure"},
		{commit + linux, commit + windows, "sure"},
		{commit, "path\tm/app\nmod\tm\tv0.0.0-2027-aaa\t\nbuild\tvcs.revision=aaa\n", "sure"},
		{devel + linux, devel + windows, "unsure"},
		{edited + linux, edited + windows, "unsure"},
		{release, "path\tm/other\nmod\tm\tv1.0.0\th1:x\n", `program "m/other"`},
		{release, "path\tm/app\nmod\tm\tv1.0.1\th1:x\n", `version "v1.0.1"`},
		{commit + linux, devel + "build\tvcs.revision=bbb\n" + windows, `version "bbb"`},
		{commit + linux, edited + windows, `version "aaa with edits"`},
		{devel + "dep\tlib\tv1.0.0\th1:x\n", devel + "dep\tlib\tv1.1.0\th1:y\n", `lib "v1.1.0"`},
		{devel + linux, devel + linux, `executable "2"`},
		{edited, edited, `executable "2"`},
		{commit + folder, commit + folder, `executable "2"`},
	} {
		sure, err := built("1", c.ours).admit(built("2", c.theirs))
		if c.want == "sure" || c.want == "unsure" {
			assert.NoError(t, err, c.theirs)
			assert.Equal(t, c.want == "sure", sure, c.theirs)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
	sure, err := thisBuild("").admit(thisBuild(""))
	assert.NoError(t, err)
	assert.True(t, sure)
}
