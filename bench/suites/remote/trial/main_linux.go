package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"
)

var (
	trialName = flag.String("trial", "", "throughput, crowd or faults; or machine, for their workers")
	length    = flag.Duration("length", 3*time.Second, "of a job")
	rounds    = flag.Int("rounds", 5, "of the throughput trial")
	machines  = flag.Int("machines", 1, "in the crowd, or in this process")
	name      = flag.String("name", "", "of a machine")
	rate      = flag.Float64("rate", 0, "tasks a second of a machine that sleeps; 0 for one that computes")
)

// errCannotRun says that this host lacks something.
var errCannotRun = errors.New("this host cannot run the trial")

type figures map[string]float64

func main() {
	flag.Parse()
	trial := map[string]func(context.Context) (figures, error){
		"throughput": throughput, "crowd": crowd, "faults": faultsInNamespace, "faults-here": faults, "machine": work,
	}[*trialName]
	if trial == nil {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	f, err := trial(ctx)
	stop()
	if err == nil && f != nil {
		err = json.NewEncoder(os.Stdout).Encode(f)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		if errors.Is(err, errCannotRun) {
			os.Exit(3)
		}
		os.Exit(1)
	}
}
