package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/troika/troika/schedule"
)

// display shares standard error between messages and the progress lines.
type display struct {
	w io.Writer

	mu    sync.Mutex
	erase string // removes the progress lines, if they were written last
}

// Write puts a message in place of the progress lines.
func (d *display) Write(message []byte) (int, error) {
	return len(message), d.replace(string(message), "")
}

func (d *display) replace(text, erase string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, err := io.WriteString(d.w, d.erase+text)
	d.erase = erase
	return err
}

// showProgress prints a line for each job until all have ended. On a terminal
// with room for them, it redraws the lines in place.
func (d *display) showProgress(tickets []*schedule.Ticket) {
	interval, redraw := 2*time.Second, ""
	if f, ok := d.w.(*os.File); ok {
		if width, height, err := term.GetSize(int(f.Fd())); err == nil && width >= 80 && height > len(tickets) {
			interval, redraw = 100*time.Millisecond, fmt.Sprintf("\x1b[%dA\x1b[J", len(tickets))
		}
	}
	show := func(erase string) {
		var text strings.Builder
		for _, t := range tickets {
			text.WriteString(describe(t.Status()))
		}
		_ = d.replace(text.String(), erase)
	}
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for left := tickets; len(left) > 0; {
		select {
		case <-left[0].Done():
			left = left[1:]
		case <-tick.C:
			show(redraw)
		}
	}
	show("")
}

func describe(st schedule.Status) string {
	percent := uint64(100)
	if st.Tasks > 0 {
		percent = 100 * st.Done / st.Tasks
	}
	var state string
	switch {
	case st.Err != nil:
		state = "stopped"
	case st.Finished:
		state = "done"
	case st.Finish.IsZero():
		state = "starting"
	default:
		state = fmt.Sprintf("%d workers, %.1f s left", st.Workers, time.Until(st.Finish).Seconds())
	}
	if st.Late {
		state += ", late"
	}
	return fmt.Sprintf("%-18.18s [%-20s] %3d%% %s\n", st.Name, strings.Repeat("#", int(percent/5)), percent, state)
}
