// Package agent holds the facts about one Consul agent, and makes each decision
// about it once. It reads nothing: package onhost fills [Facts], and the gate fills [Peers].
//
// [Decide] adds the decisions that need no peer, which gives a [Local].
// [Settle] adds those that depend on what the peers said, which gives a [Start].
package agent
