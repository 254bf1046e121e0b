//go:build linux

package main

// promisedAgainst returns the harms that consul-init must prevent in next, whatever plain Consul does.
func (s scenario) promisedAgainst(next step) []harm {
	harms := []harm{neverHealthy}
	if next.remembersCluster() {
		harms = append(harms, foreignJoined)
	}
	if next.emptiesAServer() && s.serversSeeEachOther(next) {
		harms = append(harms, dataLost, historyBroken, stillHeld)
	}
	return harms
}

// beyondTheRule returns the losses that the rule for empty disks cannot prevent in next.
func (s scenario) beyondTheRule(next step) []harm {
	harms := []harm{lostWithItsDisks}
	if next.emptiesAServer() && !s.serversSeeEachOther(next) {
		harms = append(harms, dataLost, historyBroken)
	}
	return harms
}

// serversSeeEachOther reports whether the join entries lead each server to all the others throughout next.
func (s scenario) serversSeeEachOther(next step) bool {
	switch s.entries {
	case seedName, seedAndMissing, joinFlagAndDead:
		return false
	default:
		soundDNS := s.dnsMode == sound && len(next.phases) == 0
		return soundDNS && next.networkLate == 0 && next.packetLoss == 0
	}
}
