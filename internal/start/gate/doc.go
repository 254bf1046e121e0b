// Package gate holds an agent back until its peers are there.
//
// [Step] is the rules of docs/gate.md, as a pure function from events to a
// decision. [Gate.Wait] feeds it: with rounds of DNS lookups, calls to the agent's serf
// port, what the asker finds at each address, and what package election makes of the
// other servers' logs. All that was seen goes into a record, which becomes the agent.Peers that later decisions rest on.
package gate
