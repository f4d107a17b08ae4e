package monitor_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/monitor"
	"github.com/troika/troika/param"
)

func ExampleServe() {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	batch := param.Int("batch", 1, 1024, 64)
	hybrid.NewTuner(rt, "ingest", batch)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	url, err := monitor.Serve(ctx, rt, "localhost:0")
	if err != nil {
		log.Fatal(err)
	}

	// Print the URL for a browser. This is what its Pin button sends.
	reply, err := http.Post(url+"api/steer", "application/json", strings.NewReader(`{"set": {"ingest.batch": 256}}`))
	if err != nil {
		log.Fatal(err)
	}
	defer reply.Body.Close()
	fmt.Println(reply.Status, batch.Get())
	// Output: 200 OK 256
}
