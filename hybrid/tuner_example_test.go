package hybrid_test

import (
	"fmt"
	"log"
	"time"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/param"
)

func ExampleTuner() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	ingest := func(batch int, mode string) error {
		if mode == "map" {
			return fmt.Errorf("these records have no keys: %w", hybrid.ErrBadConfig)
		}
		time.Sleep(time.Millisecond + time.Duration(batch)*time.Microsecond)
		return nil
	}

	batch := param.Int("batch", 1, 4096, 64)
	mode := param.Choice("mode", "map", "sort")
	tuner := hybrid.NewTuner(rt, "ingest", batch, mode)
	for range 30 {
		// A larger batch does more work, so the tuner compares the time for each record.
		err := tuner.RunN(batch.Get(), func() error { return ingest(batch.Get(), mode.Get()) })
		if err != nil {
			log.Print(err)
		}
	}
	fmt.Println(tuner.Report().Best["mode"])
	// Output: sort
}
