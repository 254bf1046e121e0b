package process

import (
	"context"
	"time"
)

// Sleep reports whether ctx outlasted the pause.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}
