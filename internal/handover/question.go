package handover

import (
	"context"
	"time"

	"github.com/consul-init/consul-init/internal/rules/agent"
)

const (
	// questionTime is what one question may take.
	questionTime = time.Second
	// usualReply is the time within which a peer replies, unless it is gone or a packet is lost.
	usualReply = 300 * time.Millisecond
)

// persist asks again on a new connection for as long as no reply has come, and returns
// the first. TCP itself would repeat a lost first packet only when the time is up.
func persist[T any](ctx context.Context, question func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()
	replies := make(chan agent.Fact[T], 1)
	for {
		go func() {
			select {
			case replies <- agent.FactOf(question(ctx)):
			default: // another was first
			}
		}()
		select {
		case reply := <-replies:
			return reply.V, reply.Err
		case <-time.After(usualReply):
		}
	}
}
