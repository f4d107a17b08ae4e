package monitor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	neturl "net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/energy"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/monitor"
	"github.com/troika/troika/param"
	"github.com/troika/troika/schedule"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// program has a tuned loop on two devices, a meter and a late job.
type program struct {
	rt    *hybrid.Runtime
	batch *param.Parameter[int]
	mode  *param.Parameter[string]
	step  func() error
}

func newProgram(t *testing.T, name string) *program {
	return newProgramOn(t, name, "cpu=1,sim=3", &simdev.Device{})
}

func newProgramOn(t *testing.T, name, devices string, sims ...*simdev.Device) *program {
	rt, err := hybrid.Open(hybrid.WithDevices(devices), simdev.With(sims...))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	p := &program{rt: rt, batch: param.Int("batch", 1, 1000, 10), mode: param.Choice("mode", "sort", "<b>hash</b>")}

	began := time.Now()
	meters, err := energy.Open(rt, energy.WithMeters(energy.Meter{
		Name: "wall", Tick: time.Microsecond, Joules: func() (float64, error) { return 50 * time.Since(began).Seconds(), nil },
	}))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, meters.Close()) })
	jobs := schedule.New(schedule.Options{})
	jobs.ReportTo(rt)
	ticket, err := jobs.Submit(t.Context(), schedule.Job{Name: name, Kind: "k", Tasks: 9, Deadline: began.Add(-time.Hour)})
	require.NoError(t, err)
	t.Cleanup(func() { ticket.Cancel(); require.NoError(t, jobs.Close(context.Background())) })

	state, err := hybrid.NewArray[uint32](rt, 4096)
	require.NoError(t, err)
	loop := hybrid.NewFor(rt, name)
	loop.Tune(p.batch, p.mode).Constrain(func(c param.Config) bool { return p.batch.In(c) != 13 })
	p.step = func() error {
		return loop.Run(context.Background(), testkernels.SpinOver(hybrid.Range1(0, 4096), state, 4))
	}
	require.NoError(t, p.step())
	return p
}

func (p *program) serve(t *testing.T) string {
	url, err := monitor.Serve(t.Context(), p.rt, "localhost:0")
	require.NoError(t, err)
	return url
}

// send makes a request with headers given as name and value.
func send(t *testing.T, method, url, body string, headers ...string) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func TestEveryRequestNeedsTheToken(t *testing.T) {
	p := newProgram(t, "ingest")
	url := p.serve(t)
	require.Regexp(t, `^http://127\.0\.0\.1:\d+/\w{26}/$`, url)
	root, other := url[:len(url)-27], p.serve(t)
	for _, path := range []string{"", "main.js", "uplot/LICENSE", "metrics", "api/report", "api/view"} {
		status, _ := send(t, "GET", url+path, "")
		assert.Equal(t, 200, status, path)
		for _, token := range []string{"", url[len(root):len(url)-2] + "/", other[len(other)-27:]} {
			status, reply := send(t, "GET", root+token+path, "")
			assert.Equal(t, 403, status, path)
			assert.Contains(t, reply, "token")
		}
	}
	status, _ := send(t, "POST", root+"api/steer", `{"set": {"batch": 5}}`)
	assert.Equal(t, 403, status)
	assert.False(t, p.batch.Info().Pinned)
}

func TestServeEndsWithItsContext(t *testing.T) {
	p := newProgram(t, "ingest")
	ctx, stop := context.WithCancel(t.Context())
	url, err := monitor.Serve(ctx, p.rt, ":0")
	require.NoError(t, err)
	address := strings.Split(url, "/")[2]
	_, err = monitor.Serve(t.Context(), p.rt, address)
	require.ErrorContains(t, err, "port 0 picks a free one")
	_, err = monitor.Serve(t.Context(), p.rt, "localhost")
	require.ErrorIs(t, err, monitor.ErrAddress)
	_, err = monitor.Serve(t.Context(), nil, ":0")
	require.Error(t, err)
	stop()
	require.Eventually(t, func() bool {
		_, err := monitor.Serve(t.Context(), p.rt, address)
		return err == nil
	}, time.Minute, time.Millisecond)
}

func TestRefusalsGiveTheCauseAndChangeNothing(t *testing.T) {
	p := newProgram(t, "ingest")
	url := p.serve(t)
	for _, c := range []struct {
		method, path, body string
		status             int
		cause              string
	}{
		{"POST", "api/steer", `{"set": {"mode": "sort", "batch": 1001}}`, 422, "1 to 1000"},
		{"POST", "api/steer", `{"set": {"batch": 13}, "pause": ["*"]}`, 422, "constraints"},
		{"POST", "api/steer", `{"set": {"batch": 5, "size": 1}}`, 404, "ingest.batch"},
		{"POST", "api/steer", `{"set": {"batch": 5}, "restart": ["digest"]}`, 404, "no such tuner"},
		{"POST", "api/steer", `{"set": {"batch": [5]}}`, 400, "not a number"},
		{"POST", "api/steer", `{"sett": {"batch": 5}}`, 400, "sett"},
		{"POST", "api/steer", `{"set": {"batch": 5}} {}`, 400, "more follows"},
		{"POST", "api/steer", `{}`, 400, "changes nothing"},
		{"POST", "api/steer", `batch=5`, 400, "bad JSON"},
		{"POST", "api/steer", `{"set": {"batch": 5}}` + strings.Repeat(" ", 64<<10), 413, "64 KiB"},
		{"GET", "api/steer", "", 405, "POST"},
		{"GET", "api/nothing", "", 404, "api/report"},
		{"POST", "api/timeline?seconds=NaN", "", 400, "up to 20"},
	} {
		status, reply := send(t, c.method, url+c.path, c.body)
		assert.Equal(t, c.status, status, c.cause)
		assert.Contains(t, reply, c.cause)
	}
	assert.False(t, p.batch.Info().Pinned || p.mode.Info().Pinned)
	assert.NotEqual(t, "paused", p.rt.Report().Tuners[0].Phase)
}

func TestOtherSitesCanChangeNothing(t *testing.T) {
	p := newProgram(t, "ingest")
	server := httptest.NewServer(monitor.Handler(p.rt, "GPU-Box.test:80"))
	defer server.Close()
	const edit = `{"set": {"batch": 5}}`
	for _, url := range []string{p.serve(t), server.URL + "/"} {
		for _, header := range [][]string{{"Origin", "http://other.test"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
			status, _ := send(t, "POST", url+"api/steer", edit, header...)
			assert.Equal(t, 403, status, header)
		}
	}
	// After DNS rebinding, the browser takes the server for the other site's own.
	for method, path := range map[string]string{"POST": "/api/steer", "GET": "/api/report"} {
		status, reply := send(t, method, server.URL+path, edit, "Host", "other.test", "Origin", "http://other.test", "Sec-Fetch-Site", "same-origin")
		assert.Equal(t, 403, status)
		assert.Contains(t, reply, "monitor.Handler")
	}
	require.False(t, p.batch.Info().Pinned)
	for _, host := range []string{"gpu-box.test", "localhost:1", "[::1]:1"} {
		status, _ := send(t, "POST", server.URL+"/api/steer", edit, "Host", host)
		assert.Equal(t, 200, status, host)
	}
	require.Equal(t, 5, p.batch.Get())
}

func TestHandlerMountsAnywhere(t *testing.T) {
	handler, mux := monitor.Handler(newProgram(t, "ingest").rt), http.NewServeMux()
	mux.Handle("/api/", handler)
	mux.Handle("/a/b/", http.StripPrefix("/a/b", handler))
	mux.Handle("/c/", http.StripPrefix("/c/", handler))
	server := httptest.NewServer(mux)
	defer server.Close()
	for _, at := range []string{"/api", "/a/b", "/c"} {
		for path, want := range map[string]string{"": "<title>", "/": "<title>", "/style.css": ":root", "/api/report": `"ingest"`} {
			_, reply := send(t, "GET", server.URL+at+path, "")
			assert.Contains(t, reply, want, at+path)
		}
	}
}

func TestMetrics(t *testing.T) {
	p := newProgram(t, "a\"b\xff")
	(*engine.Runtime)(p.rt).SetSection("odd", func() any { return math.NaN() })
	url := p.serve(t)
	_, reply := send(t, "GET", url+"metrics", "")
	for _, want := range []string{
		`troika_loop_steps_total{.*} 1\n`, `troika_loop_share_ratio{device="sim:0",.*} 0.75\n`, `troika_jobs{state="late"} 1\n`,
		`troika_device_copied_bytes_total{device="sim:0",direction="upload"} [1-9]`, `troika_meter_joules_total{meter="wall"}`,
	} {
		assert.Regexp(t, want, reply)
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(monitor.Collector(p.rt))
	_, err := registry.Gather()
	require.NoError(t, err)

	status, reply := send(t, "GET", url+"api/report", "")
	require.Equal(t, 200, status)
	require.Contains(t, reply, "NaN", "a section that cannot be encoded says so")
}

// keepRunning steps the program until the test ends, and calls each after every step.
func (p *program) keepRunning(t *testing.T, each func()) {
	done := make(chan error)
	go func() {
		var err error
		for ; err == nil && t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
			err = p.step()
			each()
		}
		done <- err
	}()
	t.Cleanup(func() { require.NoError(t, <-done) })
}

func TestTimelineOnRequest(t *testing.T) {
	p := newProgram(t, "ingest")
	url := p.serve(t)
	p.keepRunning(t, func() {})
	var trace struct{ TraceEvents []struct{ Name string } }
	for range 200 {
		_, reply := send(t, "POST", url+"api/timeline?seconds=0.05", "")
		require.NoError(t, json.Unmarshal([]byte(reply), &trace))
		if strings.Contains(reply, "Spin") {
			break
		}
	}
	require.Contains(t, trace.TraceEvents, struct{ Name string }{"Spin"})
}

func TestStalledClientsStallNothing(t *testing.T) {
	p := newProgram(t, "ingest")
	large := strings.Repeat("x", 12<<20) // more than the sockets hold
	(*engine.Runtime)(p.rt).SetSection("large", func() any { return large })
	url := p.serve(t)
	parsed, err := neturl.Parse(url)
	require.NoError(t, err)
	for _, request := range []string{"POST %sapi/steer HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{", "GET %sapi/view HTTP/1.1\r\nHost: a\r\n\r\n"} {
		conn, err := net.Dial("tcp", parsed.Host)
		require.NoError(t, err)
		defer conn.Close()
		_, err = fmt.Fprintf(conn, request, parsed.Path)
		require.NoError(t, err)
		if request[0] == 'G' {
			_, err = conn.Read(make([]byte, 1))
			require.NoError(t, err)
		}
	}
	(*engine.Runtime)(p.rt).SetSection("large", nil)
	status, _ := send(t, "POST", url+"api/steer", `{"set": {"batch": 7}}`)
	require.Equal(t, 200, status)
	for range 100 {
		require.NoError(t, p.step())
	}
	require.Equal(t, 7, p.batch.Get())
}

func TestNoOtherLibraryPackageLinksHTTP(t *testing.T) {
	const module = "github.com/troika/troika/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-e", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	require.NoError(t, err)
	linksHTTP := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		name, deps, _ := strings.Cut(strings.TrimPrefix(line, module), " ")
		linksHTTP[name] = strings.Contains(deps, "net/http")
		top, _, _ := strings.Cut(name, "/")
		if !strings.Contains(" monitor cmd examples bench ", " "+top+" ") && !strings.Contains(name, "internal") && name != "schedule/remote" { // NATS links it
			assert.False(t, linksHTTP[name], name)
		}
	}
	require.Contains(t, linksHTTP, "hybrid")
	require.True(t, linksHTTP["monitor"])
}
