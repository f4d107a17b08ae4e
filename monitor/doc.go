// Package monitor shows a running program in a browser, and lets its
// parameters be edited there.
//
// [Serve] listens on loopback, behind a random token. [Handler] gives the same
// page, JSON API and metrics to a server of the program's own, and [Collector]
// only the metrics. The commands "troika top" and "troika set" use the API.
//
// No other package of Troika links HTTP code. The report, steering, timelines
// and logs are in package hybrid, and need no server.
package monitor
