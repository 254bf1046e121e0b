package watch

import (
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// listen opens the address of --listen.
func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err == nil {
		return listener, nil
	}

	// The error's own text repeats the value, which may be a misplaced secret.
	why := "it is no address and port"
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		why = errno.Error()
	}
	return nil, exit.Errorf(exit.Usage, "Give a free address and port, such as 127.0.0.1:9501.",
		"cannot listen on --listen %q: %s", secret.Show(address), why)
}

// serveMetrics serves in the background, until the result is closed.
func (w *watcher) serveMetrics(listener net.Listener) io.Closer {
	server := &http.Server{
		Handler:        http.HandlerFunc(w.answerScrape),
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   10 * time.Second,
		MaxHeaderBytes: 16 << 10,
	}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return server
}

// answerScrape gives the metrics of the last look, so that a scrape asks no agent.
func (w *watcher) answerScrape(reply http.ResponseWriter, request *http.Request) {
	if request.URL.Path != "/metrics" {
		http.NotFound(reply, request)
		return
	}
	reply.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = reply.Write(*w.metrics.Load()) // the scraper notices a short reply
}
