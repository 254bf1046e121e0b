// Package agent gathers the facts about one Consul agent, and makes each
// decision about it once.
//
// Observe reads a Machine into Facts. Decide adds what needs no peer, the key
// and the gate's policy, which gives a Local. Settle adds what the peers said,
// and with it the identity, which gives a Start. Only Observe reads anything.
package agent
