package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/plain"
)

const maxReply = 256 << 20

var errUnreachable = errors.New("the program does not answer")

// remote is the monitor of a running program.
type remote struct{ base *url.URL }

func remoteAt(address string) (remote, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return remote{}, fmt.Errorf("%q is not a monitor's URL; give the one that the program printed, such as http://127.0.0.1:8080/TOKEN/", address)
	}
	return remote{u}, nil
}

func (r remote) report(ctx context.Context) (hybrid.Report, error) {
	return r.call(ctx, http.MethodGet, "api/report", nil)
}

// steer returns the report after the change.
func (r remote) steer(ctx context.Context, s hybrid.Steering) (hybrid.Report, error) {
	body, err := json.Marshal(s)
	if err != nil {
		return hybrid.Report{}, err
	}
	return r.call(ctx, http.MethodPost, "api/steer", body)
}

func (r remote) call(ctx context.Context, method, path string, body []byte) (report hybrid.Report, err error) {
	request, err := http.NewRequestWithContext(ctx, method, r.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return report, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: 15 * time.Second}).Do(request)
	if err != nil { // its wrapping would repeat the token
		return report, fmt.Errorf("%w: %w", errUnreachable, errors.Unwrap(err))
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return report, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	var reply struct {
		hybrid.Report
		Sections map[string]json.RawMessage `json:"sections"` // which keeps their order
		Error    string                     `json:"error"`
	}
	err = json.Unmarshal(data, &reply)
	if response.StatusCode != http.StatusOK {
		return report, errors.New(plain.Text(cmp.Or(reply.Error, response.Status)))
	}
	if err != nil || reply.Devices == nil {
		return report, errors.New("the reply is not a report; is this the URL that the program printed?")
	}
	report = reply.Report
	report.Sections = map[string]any{}
	for name, section := range reply.Sections {
		report.Sections[name] = section
	}
	return report, nil
}
