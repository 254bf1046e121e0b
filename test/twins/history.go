//go:build linux

package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

type verb string

const (
	get verb = "get"
	put verb = "put"
	cas verb = "cas"
)

// operation is one call on one key. No two writes have the same value, and a missing key has none.
type operation struct {
	verb       verb
	key, value string
	// expects is the value that a cas replaces, and refused says that it found another.
	expects string
	refused bool
	// uncertain is a write that got no answer. It may take effect at any later time.
	uncertain bool
}

// register is the model that a history must fit: each key holds the last value written to it.
var register = porcupine.Model{
	Partition: func(all []porcupine.Operation) [][]porcupine.Operation {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range all {
			key := op.Input.(operation).key
			byKey[key] = append(byKey[key], op)
		}
		return slices.Collect(maps.Values(byKey))
	},
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) { return input.(operation).applyTo(state.(string)) },
}

// applyTo reports whether op can have ended as it did on a key that held stored, and what the key holds then.
func (op operation) applyTo(stored string) (possible bool, after string) {
	switch {
	case op.verb == get:
		return op.value == stored, stored
	case op.verb == put || op.expects == stored:
		return !op.refused, op.value
	}
	return op.refused || op.uncertain, stored
}

// history is what the clients of one cluster saw.
type history struct {
	mu         sync.Mutex
	operations []porcupine.Operation
}

// epoch is what the times of all histories count from.
var epoch = time.Now()

func sinceEpoch() int64 { return int64(time.Since(epoch)) }

// begin notes op as uncertain, so that a history is whole while calls are under
// way. The function that it returns takes what came of op.
func (h *history) begin(op operation) (answered func(operation)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	op.uncertain = true
	at := len(h.operations)
	h.operations = append(h.operations, porcupine.Operation{Input: op, Call: sinceEpoch(), Return: math.MaxInt64})
	return func(op operation) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.operations[at].Input = op
		h.operations[at].Return = sinceEpoch()
	}
}

// effective leaves out the reads that got no answer.
func (h *history) effective() []porcupine.Operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.operations), func(o porcupine.Operation) bool {
		op := o.Input.(operation)
		return op.verb == get && op.uncertain
	})
}

func (h *history) len() int { return len(h.effective()) }

func (h *history) linearizable() bool { return porcupine.CheckOperations(register, h.effective()) }

func (h *history) String() string {
	var text strings.Builder
	for _, o := range h.effective() {
		fmt.Fprintf(&text, "%s %+v\n", epoch.Add(time.Duration(o.Call)).Format("15:04:05.000"), o.Input)
	}
	return text.String()
}
