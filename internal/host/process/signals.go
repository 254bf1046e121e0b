package process

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/consul-init/consul-init/internal/host/exit"
)

// stopWatchingKey is the context key of the function that undoes WatchSignals.
type stopWatchingKey struct{}

// WatchSignals returns a context that a signal ends, with an *exit.Error of
// code 128+n as its cause. In front of an agent SIGHUP does not end it: to
// Consul that signal means reload.
func WatchSignals(parent context.Context, beforeAgent bool) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 4)
	for _, s := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		// A signal that nohup ignores must still be ignored after the exec.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}

	handled := make(chan struct{})
	go func() {
		defer close(handled)
		for received := range signals {
			s, _ := received.(syscall.Signal)
			if s == syscall.SIGHUP && beforeAgent {
				continue
			}
			cancel(exit.Errorf(exit.Signalled+int(s), "Nothing was started; run it again to start.",
				"stopped by signal %d (%v)", s, s))
		}
	}()

	stop := sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
		<-handled // a signal that was already queued must still end ctx
	})
	return context.WithValue(ctx, stopWatchingKey{}, stop)
}

// stopWatching hands signals back to the system, so that none that comes just
// before an exec is swallowed. It returns the cause if ctx has ended.
func stopWatching(ctx context.Context) error {
	if stop, ok := ctx.Value(stopWatchingKey{}).(func()); ok {
		stop()
	}
	return context.Cause(ctx)
}
