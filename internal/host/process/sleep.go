package process

import (
	"context"
	"time"
)

// Sleep waits for the pause, or until ctx ends. It returns false if ctx has ended.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}
