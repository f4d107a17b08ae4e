package swf

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever is accepted holds only jobs that can be replayed, in order.
func FuzzRead(f *testing.F) {
	const job = "1 20 0 30 4 -1 -1 4 60 -1 1 1 1 1 1 1 -1 -1"
	for _, seed := range []string{
		"; Version: 2\n" + job + "\n2 5 0 7.5 -1 -1 -1 2 60 -1 1 1 1 1 1 1 -1 -1 ; late\n",
		"\ufefftitle\r" + strings.ReplaceAll(job, " ", ";") + ";;\r\n", strings.ReplaceAll(job, " ", `","`), job[:20], "\x1f\x8b\x08",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		log, err := Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		require.NotEmpty(t, log.Jobs)
		require.True(t, slices.IsSortedFunc(log.Jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) }))
		for _, j := range log.Jobs {
			require.True(t, j.Submit >= 0 && j.Run > 0 && j.Processors > 0 && j.Submit+j.Run*j.Processors < 1e18, j)
		}
	})
}
