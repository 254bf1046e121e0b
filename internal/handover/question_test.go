package handover

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuestionIsRepeatedUntilItsTimeIsUp(t *testing.T) {
	for lost, lasts := range map[int32]time.Duration{0: 0, 2: 600 * time.Millisecond, 100: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var asked atomic.Int32
			answered, _ := persist(t.Context(), func(ctx context.Context) (bool, error) {
				if asked.Add(1) <= lost {
					<-ctx.Done()
				}
				return ctx.Err() == nil, ctx.Err()
			})
			if took := time.Since(began); took != lasts || answered != (lasts < time.Second) {
				t.Errorf("with %d lost it took %v, and was answered: %v", lost, took, answered)
			}
		})
	}
}
