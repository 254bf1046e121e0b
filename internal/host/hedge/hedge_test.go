package hedge

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuestionIsRepeatedAFewTimes(t *testing.T) {
	for lost, lasts := range map[int32]time.Duration{0: 0, 2: 600 * time.Millisecond, 4: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			began := time.Now()
			var asked atomic.Int32
			answered, _ := Ask(ctx, func(ctx context.Context) (bool, error) {
				if asked.Add(1) <= lost {
					<-ctx.Done()
				}
				return ctx.Err() == nil, ctx.Err()
			})
			if took := time.Since(began); took != lasts || answered != (lasts < time.Minute) {
				t.Errorf("with %d lost it took %v, and was answered: %v", lost, took, answered)
			}
		})
	}
}
