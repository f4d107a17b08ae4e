// Troika is the command-line companion of the library.
//
// Usage:
//
//	troika <command> [arguments]
//
// Run "troika help" for the commands, and "troika <command> -h" for one
// command's flags.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// A command returns flag.ErrHelp if all that it did was print its usage.
type command struct {
	name, summary string
	run           func(ctx context.Context, args []string, stdout, stderr io.Writer) error
}

var commands = []command{
	{"check", "compare each device's bits with the CPU's, and time it", runCheck},
	{"devices", "list the devices found, and why any is left out", runDevices},
	{"flags", "search for the compiler flags that make a C program fastest", runFlags},
	{"energy", "plan frequencies for the fewest joules; list meters; restore clocks", runEnergy},
	{"schedule", "replay a job log through the deadline planner and three rivals", runSchedule},
	{"set", "list, pin or release the parameters of a running program", runSet},
	{"top", "watch a running program", runTop},
	{"tune", "search a recorded tuning space", runTune},
	{"unity", "merge C files into one translation unit", runUnity},
}

func main() {
	ends := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // a closed terminal, unless under nohup
		ends = append(ends, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), ends...)
	context.AfterFunc(ctx, func() {
		signal.Ignore(syscall.SIGHUP) // both the terminal and the shell send it
		stop()                        // a second Ctrl-C ends the process at once
	})
	os.Exit(dispatch(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// dispatch runs a command line and returns the exit status.
func dispatch(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		listCommands(stderr)
		return 2
	}
	name, args := args[0], args[1:]
	switch name {
	case "help", "-h", "-help", "--help":
		if len(args) == 0 {
			listCommands(stdout)
			return 0
		}
		name, args = args[0], []string{"-h"}
	}
	for _, c := range commands {
		if c.name != name {
			continue
		}
		err := c.run(ctx, args, stdout, stderr)
		if err == nil || errors.Is(err, flag.ErrHelp) {
			return 0
		}
		fmt.Fprintf(stderr, "troika %s: %v\n", name, err)
		if ctx.Err() != nil {
			return 130
		}
		return 1
	}
	fmt.Fprintf(stderr, "troika: unknown command %q\n", name)
	listCommands(stderr)
	return 2
}

func listCommands(w io.Writer) {
	fmt.Fprint(w, "Usage: troika <command> [arguments]\n\nCommands:\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  %-10s %s\n", c.name, c.summary)
	}
	fmt.Fprint(w, "\nRun \"troika <command> -h\" for a command's flags.\n")
}
