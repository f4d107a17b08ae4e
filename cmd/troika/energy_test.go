package main

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEnergy(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TROIKA_ENERGY_DIR", filepath.Join(t.TempDir(), "run"))
	const profile = "region,mhz,seconds,joules,predicted\n\"a, b\",3000,10,900,\n\"a, b\",1800,11,600,true\nc,2500,10,1100,\nc,1200,16,980,\n"
	require.NoError(t, os.WriteFile("p.csv", []byte(profile), 0o600))
	require.NoError(t, os.WriteFile("bad.csv", []byte(profile+"c,1,-1,1\n"), 0o600))
	run := func(status int, args ...string) string {
		var out bytes.Buffer
		require.Equal(t, status, dispatch(t.Context(), append([]string{"energy"}, args...), &out, &out), out.String())
		return out.String()
	}
	assert.JSONEq(t, `{"plan": {"a, b": 1800, "c": 2500}, "seconds": 21.00002, "joules": 1700}`, run(0, "plan", "-slowdown", "7", "-json", "p.csv"))
	assert.JSONEq(t, `{"plan": {"a, b": 3000, "c": 2500}, "seconds": 20, "joules": 2000}`, run(0, "plan", "p.csv", "-slowdown", "0", "-json"))
	assert.Regexp(t, `a, b +1800 +11 +\+10.00% +600 +-33.33% \(predicted\)`, run(0, "plan", "-slowdown", "7%", "-png", "front.png", "p.csv"))
	picture, err := os.ReadFile("front.png")
	require.NoError(t, err)
	_, err = png.Decode(bytes.NewReader(picture))
	require.NoError(t, err)

	assert.Contains(t, run(1, "plan", "bad.csv"), "bad.csv:6: invalid input: seconds is -1")
	assert.Contains(t, run(1, "plan", "-slowdown", "-1", "p.csv"), "0 or more")
	assert.Contains(t, run(1, "plan", "-png", "p.csv", "p.csv"), "overwrite")
	assert.Contains(t, run(1, "plan"), "name one profile")
	assert.Contains(t, run(1, "frugal"), "plan, meters or restore")
	assert.Equal(t, "Nothing to restore.\n", run(0, "restore"))
	assert.Contains(t, run(0, "meters"), "rapl: ")
}
