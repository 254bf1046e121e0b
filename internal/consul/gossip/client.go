package gossip

import "github.com/consul-init/consul-init/keyring"

// Client speaks to the members of a pool as the agent will.
type Client struct {
	// Keys is the keyring, primary first. It is empty for plain text.
	Keys []keyring.Key
	// VerifyIncoming and VerifyOutgoing are encrypt_verify_incoming and encrypt_verify_outgoing.
	VerifyIncoming, VerifyOutgoing bool
	// Source is a name of the form NAME.DC.
	// Under federation through mesh gateways, the WAN pool acks no ping without one.
	Source string
}

// Encrypts reports whether only agents with a key of ours can take part.
func (c Client) Encrypts() bool { return len(c.Keys) > 0 && c.VerifyIncoming && c.VerifyOutgoing }

// sendingKey is nil for plain text.
func (c Client) sendingKey() *keyring.Key {
	if len(c.Keys) == 0 || !c.VerifyOutgoing {
		return nil
	}
	return &c.Keys[0]
}

func (c Client) acceptsPlainText() bool { return len(c.Keys) == 0 || !c.VerifyIncoming }

// Presence says whether an agent is there.
type Presence int

// Only Present and Absent are proof of anything.
const (
	Unknown Presence = iota
	Present
	Absent
	// Silent is Probe's answer for a member that nobody reaches, and that the pool
	// still takes for running. It may be gone, or cut off for a moment.
	Silent
)
