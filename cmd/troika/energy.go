package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/troika/troika/energy"
)

const energyUsage = `Usage: troika energy plan [flags] PROFILE.csv   pick a frequency for each region
       troika energy meters                     list the meters, and why any cannot be read
       troika energy restore                    put back clocks that a dead program left changed
`

func runEnergy(_ context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("energy", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() { fmt.Fprint(stderr, energyUsage) }
	if len(args) > 0 && args[0] == "plan" {
		return runEnergyPlan(args[1:], stdout, stderr)
	}
	words, err := parseMixed(flags, args)
	if err != nil {
		return err
	}
	switch strings.Join(words, " ") {
	case "meters":
		return listMeters(stdout)
	case "restore":
		restored, err := energy.Restore()
		for _, name := range restored {
			fmt.Fprintln(stdout, "Restored the clock of", name)
		}
		if restored == nil && err == nil {
			fmt.Fprintln(stdout, "Nothing to restore.")
		}
		return err
	}
	flags.Usage()
	return fmt.Errorf("want plan, meters or restore, not %q", strings.Join(words, " "))
}

// parseMixed parses flags that may also follow the other arguments, which it returns.
func parseMixed(flags *flag.FlagSet, args []string) (words []string, err error) {
	for err = flags.Parse(args); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		words = append(words, flags.Arg(0))
	}
	return words, err
}

func listMeters(w io.Writer) error {
	m, err := energy.Open(nil)
	if err != nil {
		return err
	}
	for _, meter := range m.Report().Meters {
		if meter.Readable {
			fmt.Fprintf(w, "%s: readable\n", meter.Name)
		} else {
			fmt.Fprintf(w, "%s: %s\n", meter.Name, meter.Reason)
		}
	}
	return m.Close()
}

func runEnergyPlan(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("energy plan", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, "Usage: troika energy plan [flags] PROFILE.csv\n\n"+
			"Picks the frequencies that use the fewest joules within a slowdown. The file has the\n"+
			"columns region,mhz,seconds,joules, and may have calls and predicted.\n\n")
		flags.PrintDefaults()
	}
	var opts energy.PlanOptions
	flags.Func("slowdown", "the `percent` by which the plan may be slower than the highest frequencies (default 0)", func(s string) (err error) {
		if opts.Slowdown, err = strconv.ParseFloat(strings.TrimSuffix(s, "%"), 64); err != nil {
			return errors.New("want a percentage such as 7")
		}
		return nil
	})
	opts.Switch = flags.Duration("switch", energy.DefaultSwitch, "the `time` of one change of frequency")
	asJSON := flags.Bool("json", false, "print JSON in place of a table")
	png := flags.String("png", "", "draw the front of time against energy in this `file`")
	paths, err := parseMixed(flags, args)
	switch {
	case err != nil:
		return err
	case len(paths) != 1:
		return errors.New("name one profile: troika energy plan -slowdown 7 [-json] [-png FRONT.png] PROFILE.csv")
	case sameFile(paths[0], *png):
		return errors.New("-png would overwrite the profile: name another file")
	}
	profile, err := energy.LoadProfile(paths[0])
	if err != nil {
		return err
	}
	plan, err := energy.NewPlan(profile, opts)
	if err == nil && *png != "" {
		err = drawFront(plan, *png)
	}
	if err != nil {
		return err
	}
	if *asJSON {
		return json.NewEncoder(stdout).Encode(plan)
	}
	return printPlan(stdout, plan)
}

func printPlan(w io.Writer, plan *energy.Plan) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "REGION\tMHZ\tSECONDS\tCHANGE\tJOULES\tCHANGE")
	line := func(name, mhz string, now, base energy.Total, note string) {
		fmt.Fprintf(table, "%s\t%s\t%.6g\t%s\t%.6g\t%s%s\n", name, mhz, now.Seconds, change(now.Seconds, base.Seconds), now.Joules, change(now.Joules, base.Joules), note)
	}
	for _, c := range plan.Regions {
		name, note := c.Region, ""
		if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsGraphic(r) }) {
			name = strconv.QuoteToGraphic(name)
		}
		if c.Predicted || c.Baseline.Predicted {
			note = " (predicted)"
		}
		line(name, strconv.Itoa(c.MHz), energy.Total{Seconds: c.Seconds, Joules: c.Joules}, energy.Total{Seconds: c.Baseline.Seconds, Joules: c.Baseline.Joules}, note)
	}
	line("total", "", plan.Total, plan.Baseline, "")
	fmt.Fprintf(table, "\nAt the highest frequencies: %.6g s and %.6g J. The plan may be %g%% slower.\n", plan.Baseline.Seconds, plan.Baseline.Joules, plan.Slowdown)
	return table.Flush()
}

func change(now, base float64) string {
	if now == base || base == 0 {
		return "-"
	}
	return fmt.Sprintf("%+.2f%%", 100*(now/base-1))
}
