package hybrid

import (
	"io"

	"github.com/troika/troika/internal/runtime/timeline"
)

// Timeline records when each device runs kernels, copies and waits, as the host sees it. It keeps
// the latest 65,536 spans. It is safe for concurrent use.
type Timeline struct {
	recorder *timeline.Recorder
	spans    timeline.Ring
}

// StartTimeline records until the timeline is stopped. Several may record at once.
func (rt *Runtime) StartTimeline() *Timeline {
	t := &Timeline{recorder: rt.engine().Parts().Timeline}
	t.recorder.Start(&t.spans)
	return t
}

// Stop ends the recording, and keeps what it has. Stopping twice is harmless.
func (t *Timeline) Stop() { t.recorder.Stop(&t.spans) }

// WriteTo writes the spans so far as a JSON trace, which Perfetto opens. A slow writer holds up no run.
func (t *Timeline) WriteTo(w io.Writer) (int64, error) { return t.spans.WriteTo(w) }
