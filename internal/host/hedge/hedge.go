package hedge

import (
	"context"
	"time"
)

const (
	// UsualReply is the time within which a peer replies, unless it is gone or a packet is lost.
	UsualReply = 300 * time.Millisecond
	// A peer that is only busy must not get ever more to do.
	mostTries = 4
)

// Ask repeats question while no reply has come, and returns the first reply or error. question must end with its context.
func Ask[T any](ctx context.Context, question func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type reply struct {
		value T
		err   error
	}
	replies := make(chan reply, mostTries)
	for range mostTries {
		go func() {
			value, err := question(ctx)
			replies <- reply{value: value, err: err}
		}()
		select {
		case first := <-replies:
			return first.value, first.err
		case <-time.After(UsualReply):
		}
	}
	first := <-replies
	return first.value, first.err
}
