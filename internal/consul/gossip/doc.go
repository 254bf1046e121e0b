// Package gossip speaks memberlist's wire format to running agents without
// becoming a member. memberlist exports none of these messages but its UDP ping.
//
// Only Handover and Introduce change anything. Every other call is a question,
// and an answer that is missing, cut short or garbage is unknown.
package gossip
