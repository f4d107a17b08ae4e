package cudatest_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/cudatest"
)

func TestTraceListsWhatTheHostAsks(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir()) // or the source would lie in an earlier test's folder
	b := setUp(t)
	b.read(t, 0) // pins the queue's memory
	require.Empty(t, b.Trace())

	b.Set(cudatest.Tracing, 1)
	require.NoError(t, b.launch("fill", 2))
	b.read(t, 0)
	require.NoError(t, b.queues[0].Wait()) // for nothing
	events := b.Trace()
	require.Equal(t, source, string(must(os.ReadFile(events[0].Source))))
	events[0].Source = ""
	require.Equal(t, []cudatest.Event{
		{Kind: cudatest.Launch, Blocks: 1, Threads: 2, Entry: "fill"},
		{Kind: cudatest.Download, Bytes: 2},
		{Kind: cudatest.Wait},
	}, events)
	require.Empty(t, b.Trace())
}
