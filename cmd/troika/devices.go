package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/store"
)

// runDevices shows what a program would get from hybrid.Open.
func runDevices(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("troika devices", flag.ContinueOnError)
	flags.SetOutput(stderr)
	asJSON := flags.Bool("json", false, "write the list as JSON")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; TROIKA_DEVICES chooses the devices", flags.Arg(0))
	}

	// A bad TROIKA_DEVICES is when the list is most needed.
	rt, refused := hybrid.Open()
	if refused != nil {
		var err error
		if rt, err = hybrid.Open(hybrid.WithDevices("")); err != nil {
			return err
		}
		fmt.Fprintln(stderr, "TROIKA_DEVICES cannot be met. Without it:")
	}
	defer rt.Close()
	if err := rt.WaitDevices(ctx); err != nil {
		return err
	}
	devices := rt.Report().Devices
	if *asJSON {
		out := json.NewEncoder(stdout)
		out.SetIndent("", "  ")
		return errors.Join(out.Encode(devices), refused)
	}
	return errors.Join(printDevices(stdout, devices), refused)
}

func printDevices(w io.Writer, devices []hybrid.DeviceReport) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	section := func(title string, used bool, row func(hybrid.DeviceReport)) {
		for _, d := range devices {
			if d.Used == used {
				fmt.Fprint(table, title)
				title = ""
				row(d)
			}
		}
	}
	section("In use\n", true, func(d hybrid.DeviceReport) {
		fmt.Fprintf(table, "  %s\t%s", d.ID, d.Name)
		if d.Memory > 0 {
			fmt.Fprintf(table, ", %.1f GiB", float64(d.Memory)/(1<<30))
		}
		fmt.Fprintf(table, " (%s)\n", d.Driver)
	})
	section("Left out\n", false, func(d hybrid.DeviceReport) {
		lines := strings.TrimSpace(d.Name + "\n" + d.Reason)
		fmt.Fprintf(table, "  %s\t%s\n", d.ID, strings.ReplaceAll(lines, "\n", "\n\t"))
	})
	cache, err := store.Dir()
	if err != nil {
		cache = err.Error()
	}
	fmt.Fprintf(table, "Cache\n  %s\n", cache)
	return table.Flush()
}
