package outcome

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

const whereWANIsLogged = `Read the lines with "wan" or "RPC failed" in the servers' logs, on both sides.`

// WAN is where a server's WAN join entries lead.
type WAN struct {
	// Answering are the addresses that gave a WAN member list.
	Answering []WANPeer
	// Unknown are the entries and addresses that gave none, and are no server's in the pool.
	Unknown []string
	// Namesakes are the live servers in the WAN pool that have our datacenter's name, and are not in its LAN pool.
	Namesakes []string
}

// WANPeer is an address, and the datacenters that are alive in its member list.
type WANPeer struct {
	Addr        netip.AddrPort
	Datacenters []string
}

// Datacenter is another one in the WAN pool.
type Datacenter struct {
	Name string
	// There is an RPC from here to there, and Back is one that a server there was asked to make to here.
	There, Back Attempt
	// HasOtherPrimary means that this datacenter is a primary under ACLs, and that one does not replicate from it.
	HasOtherPrimary bool
}

// MissedDatacenter is one that serves a request through another server of ours, and not through this one.
type MissedDatacenter struct {
	Name string
	// Through is that server's name.
	Through string
}

func (f Facts) knowsDatacenter(name string) bool {
	isNamed := func(d Datacenter) bool { return strings.EqualFold(d.Name, name) }
	return strings.EqualFold(name, f.Agent.Config.Datacenter.V) || slices.ContainsFunc(f.Datacenters.V, isNamed)
}

// primaryIsSilent is true in a secondary datacenter that refuses tokens for no fault of theirs.
func (f Facts) primaryIsSilent() bool {
	if !f.ServersEnforceACLs || !f.Datacenters.Known() {
		return false
	}
	primary := f.Agent.Config.Primary()
	isSilent := func(d Datacenter) bool { return strings.EqualFold(d.Name, primary) && d.There.State == Fails }
	return !f.knowsDatacenter(primary) || slices.ContainsFunc(f.Datacenters.V, isSilent)
}

func otherDatacenters(f Facts) Result {
	if !f.Datacenters.Known() {
		if len(f.Agent.WANJoins) == 0 && f.knowsDatacenter(f.Agent.Config.Primary()) {
			return skipped("the agent's settings name no other datacenter")
		}
		return lacking("the servers could not be asked for them: %v", f.Datacenters.Err)
	}
	if result, found := unjoinedDatacenter(f); found {
		return result
	}
	if len(f.Missed) > 0 {
		return missedDatacenter(f.Missed[0])
	}
	if len(f.WAN.Namesakes) > 0 {
		line := "another cluster in the WAN pool has this datacenter's name"
		return fails(line, finding.Fail(finding.WANCut, "Each cluster of a federation needs a datacenter name of its own.",
			"%s, so no request can be sent there: %s", line, few(f.WAN.Namesakes)))
	}

	var answering, untried []string
	for _, d := range f.Datacenters.V {
		switch {
		case d.There.State == Fails:
			return wanCut("the datacenter %s does not serve a request: %v", d.Name, d.There.Err)
		case d.Back.State == Fails:
			return wanCut("the datacenter %s answers, but its requests do not get here: %v", d.Name, d.Back.Err)
		case d.There.State == Works:
			answering = append(answering, d.Name)
		default:
			untried = append(untried, fmt.Sprintf("%s (%v)", d.Name, d.There.Err))
		}
	}

	primary := f.Agent.Config.Primary()
	isAlone := len(f.Datacenters.V) == 0
	switch {
	case isAlone && len(f.WAN.Unknown) > 0:
		return wanCut("no other datacenter is in the WAN pool, and no WAN member answers at %s", few(f.WAN.Unknown))
	case !f.knowsDatacenter(primary):
		return wanCut("the primary datacenter, %s, is not in the WAN pool", primary)
	case isAlone && f.Agent.WANJoins.UseProvider():
		return lacking("no other datacenter is in the WAN pool, and provider= entries are not looked up")
	case isAlone:
		return skipped("there is no other datacenter")
	case len(untried) > 0:
		return lacking("no request could be made to %s", few(untried))
	case len(f.WAN.Unknown) > 0:
		return lacking("a request is served by %s, but no WAN member answers at %s", few(answering), few(f.WAN.Unknown))
	}
	return works("a request is served by %s", few(answering))
}

// unjoinedDatacenter finds one that a WAN join entry leads to, and the pool lacks.
func unjoinedDatacenter(f Facts) (Result, bool) {
	for _, peer := range f.WAN.Answering {
		absent := slices.DeleteFunc(slices.Clone(peer.Datacenters), f.knowsDatacenter)
		if len(absent) == 0 {
			continue
		}
		hint := "Consul stops joining after one success, even if it has reached only itself. " +
			"Run beside this server, under ACLs with agent:write: " + finding.ShellWords("consul", "join", "-wan", peer.Addr.String())
		failure := finding.Fail(finding.WANNotJoined, hint,
			"the datacenter %s answers at %v, which a WAN join entry gives, but is not in this server's WAN pool", few(absent), peer.Addr)
		return fails(few(absent)+" is not in the WAN pool", failure), true
	}
	return Result{}, false
}

func missedDatacenter(d MissedDatacenter) Result {
	const hint = "The servers of a datacenter join each other's WAN pool by themselves. For that each needs its WAN port (8302) " +
		"on, and open to the others for TCP and UDP. Until then, requests for other datacenters fail at this server."
	failure := finding.Fail(finding.WANNotJoined, hint,
		"the datacenter %.128s serves a request through %.128s, but is not in this server's WAN pool", d.Name, d.Through)
	return fails(fmt.Sprintf("%.128s is not in the WAN pool", d.Name), failure)
}

func wanCut(format string, args ...any) Result {
	const hint = "The servers of both sides must reach each other at advertise_addr_wan, on the WAN port (8302) " +
		"and the RPC port (8300), and trust each other's certificates. " + whereWANIsLogged
	line := fmt.Sprintf(format, args...)
	return fails(line, finding.Fail(finding.WANCut, hint, "%s", line)).
		explainedBy(finding.WANCut, finding.KeyMismatch, finding.PeerUnresolved, finding.PrimaryUnknown)
}
