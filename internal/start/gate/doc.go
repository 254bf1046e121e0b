// Package gate holds an agent back until its peers are there.
//
// [Step] is the five rules of docs/gate.md, as a pure function from events to a
// decision. [Wait] feeds it from three sources: rounds of DNS lookups, calls to the
// agent's serf port, and what the asker finds at each address. All that was seen goes
// into a record, which becomes the agent.Peers that later decisions rest on.
package gate
