package monitor

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg page/uplot/*.js page/uplot/*.css page/uplot/LICENSE
var page embed.FS

// site is the page, the API and the metrics, with no guard.
type site struct {
	rt        *hybrid.Runtime
	history   *history
	ending    ending
	forget    func() // has the runtime let go of the site
	routes    map[string]route
	recording sync.Mutex // held while a timeline is made
}

type route struct {
	method string
	serve  http.HandlerFunc
}

// newSite keeps a history until ctx ends or rt is closed.
func newSite(ctx context.Context, rt *hybrid.Runtime) *site {
	registry := prometheus.NewRegistry()
	registry.MustRegister(Collector(rt))
	s := &site{rt: rt, history: watch(ctx, rt.Report), ending: ending{ended: make(chan struct{})}}
	inner := (*engine.Runtime)(rt)
	s.forget = inner.OnClose(func() { s.end(ctx) })
	if inner.Closed() {
		s.end(ctx)
	}
	s.routes = map[string]route{
		"":             {http.MethodGet, serveIndex},
		"metrics":      {http.MethodGet, promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP},
		"api/report":   {http.MethodGet, s.serveReport},
		"api/view":     {http.MethodGet, s.serveView},
		"api/end":      {http.MethodGet, s.serveEnd},
		"api/steer":    {http.MethodPost, s.serveSteer},
		"api/timeline": {http.MethodPost, s.serveTimeline},
	}
	_ = fs.WalkDir(page, "page", func(name string, file fs.DirEntry, _ error) error { // embedded files cannot fail
		if !file.IsDir() {
			s.routes[strings.TrimPrefix(name, "page/")] = route{http.MethodGet, serveFile(name)}
		}
		return nil
	})
	return s
}

// ServeHTTP goes by the end of the path, so that it need not know where it is mounted.
func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dir, name := path.Split(r.URL.Path)
	route, ok := s.routes[path.Base(dir)+"/"+name]
	if !ok {
		route, ok = s.routes[name]
	}
	switch {
	case !ok:
		refuse(w, http.StatusNotFound, fmt.Sprintf("there is no %q; try api/report, api/steer, api/timeline or metrics", name))
	case r.Method == route.method, r.Method == http.MethodHead && route.method == http.MethodGet:
		route.serve(w, r)
	default:
		w.Header().Set("Allow", route.method)
		refuse(w, http.StatusMethodNotAllowed, fmt.Sprintf("%q takes %s", name, route.method))
	}
}

// serveIndex first puts a slash on the URL, as the page's links are relative.
func serveIndex(w http.ResponseWriter, r *http.Request) {
	if asked, _, _ := strings.Cut(r.RequestURI, "?"); asked != "" && !strings.HasSuffix(asked, "/") {
		w.Header().Set("Location", "./"+path.Base(asked)+"/")
		w.WriteHeader(http.StatusFound)
		return
	}
	serveFile("page/index.html")(w, r)
}

func serveFile(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		data, _ := page.ReadFile(name) // it is embedded
		w.Header().Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(name)), "text/plain"))
		_, _ = w.Write(data)
	}
}

// reply is made whole before it is sent, so a client that stalls holds no lock.
func reply(w http.ResponseWriter, status int, value any) {
	var body bytes.Buffer
	if err := json.NewEncoder(&body).Encode(value); err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len())) // so that it is whole once flushed
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a client that has gone needs no answer
}

func refuse(w http.ResponseWriter, status int, cause string) {
	reply(w, status, map[string]string{"error": cause})
}
