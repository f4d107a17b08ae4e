// Package proc runs child processes that leave no descendant behind.
package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// Command is [exec.CommandContext] for a child in a process group of its own.
// Cancelling ctx kills the whole group. No shell is involved.
func Command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	isolate(cmd)
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	cmd.WaitDelay = time.Second // a descendant may hold the output pipe open
	return cmd
}

// Run runs a command made by [Command], and then kills whatever it left running.
func Run(cmd *exec.Cmd) error {
	// Linux ends the child when the thread that started it ends, so that thread must outlast it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return err
	}
	err := cmd.Wait()
	_ = killGroup(cmd.Process) // fails when nothing is left, which is the usual case
	return err
}

// Error is the failure of a tool that did start.
type Error struct {
	Tool    string
	Message string // what it wrote to standard error
	Err     error
}

func (e *Error) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s failed (%v):\n%s", e.Tool, e.Err, e.Message))
}

func (e *Error) Unwrap() error { return e.Err }

// A Tool says how to run a compiler or the like, whose messages are then in English.
type Tool struct {
	Dir   string
	Env   []string // added to the environment
	Stdin io.Reader
	// MaxOutput, if it is not 0, is the most bytes to take from standard output.
	MaxOutput int
}

// ErrTooLong is the error for a tool that writes more than [Tool.MaxOutput].
var ErrTooLong = errors.New("the output is too long")

// A cappedBuffer fails once it holds more than its limit, which closes the writer's pipe.
type cappedBuffer struct {
	data  []byte
	limit int
}

func (b *cappedBuffer) full() bool { return b.limit > 0 && len(b.data) > b.limit }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.data = append(b.data, p...); b.full() {
		return len(p), ErrTooLong
	}
	return len(p), nil
}

// Output runs argv and returns its standard output. The error is ctx's if that
// has ended, and an [*Error] if the tool ran and failed.
func (t Tool) Output(ctx context.Context, argv ...string) ([]byte, error) {
	var stderr bytes.Buffer
	stdout := cappedBuffer{limit: t.MaxOutput}
	cmd := Command(ctx, argv...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = t.Dir, t.Stdin, &stdout, &stderr
	cmd.Env = append(append(os.Environ(), "LC_ALL=C"), t.Env...)
	err := Run(cmd)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case stdout.full():
		return nil, ErrTooLong
	case err == nil:
		return stdout.data, nil
	case cmd.ProcessState == nil:
		return nil, fmt.Errorf("cannot start %s: %w", argv[0], err)
	}
	return nil, &Error{Tool: argv[0], Message: stderr.String(), Err: err}
}
