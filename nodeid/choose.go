package nodeid

import (
	"net/netip"
	"strings"

	"github.com/google/uuid"
)

// Mode says how a missing ID is made.
type Mode string

// The modes. The zero Mode is ModeAuto.
const (
	ModeAuto   Mode = "auto"   // from the name, address and boot for a client, random for a server
	ModeDerive Mode = "derive" // from the datacenter, partition and node name
	ModeRandom Mode = "random"
	ModeOff    Mode = "off" // left to Consul
)

// Origin says where an ID comes from.
type Origin string

// The origins. With OriginConsul there is no ID yet.
const (
	OriginConfig  Origin = "config"
	OriginFile    Origin = "file"
	OriginDerived Origin = "derived"
	OriginRandom  Origin = "random"
	OriginConsul  Origin = "consul"
)

// Agent describes the agent that needs an ID.
type Agent struct {
	Mode                        Mode
	Datacenter, Partition, Name string
	Server                      bool
	HasRaftState                bool
	// Addr is the advertised gossip address. Without it ModeAuto derives nothing.
	Addr netip.AddrPort
	// BootID is the kernel's boot_id, if it has one.
	BootID string
	// WantsStableID is Consul's disable_host_node_id = false.
	WantsStableID bool
	// ConfiguredID is Consul's node_id, as Parse returns it.
	ConfiguredID string
	// TakenID is an ID that a live member of another name is proved to hold.
	TakenID string
	// NamesakeID is the ID of the member with this agent's name, if one is listed.
	// That member may be proved live, or gone, or neither.
	NamesakeID                 string
	NamesakeLive, NamesakeGone bool
}

// Choice is the ID that an agent will run with.
type Choice struct {
	ID     string
	Origin Origin
	// Replaces is the stored ID that gives way, if any.
	Replaces string

	name string
}

// Choose keeps an ID that exists and otherwise makes one. It gives up
// a stored ID only on proof that the disk is a clone, and never for a raft voter.
// So the result may be TakenID, which the caller must then refuse.
func Choose(agent Agent, stored Stored) Choice {
	if agent.ConfiguredID != "" {
		return Choice{ID: agent.ConfiguredID, Origin: OriginConfig}
	}
	handsOff := agent.Mode == ModeOff || agent.Server && agent.HasRaftState
	renamed := !agent.Server && stored.Name != "" && !strings.EqualFold(stored.Name, agent.Name)
	switch {
	case stored.ID != "" && (handsOff || !renamed && !agent.provedTaken(stored.ID)):
		return Choice{ID: stored.ID, Origin: OriginFile}
	case handsOff:
		return Choice{Origin: OriginConsul}
	}
	choice := Choice{Replaces: stored.ID, name: agent.Name}
	derived := agent.Derived()
	// Two live agents with one name and one ID overwrite each other's services,
	// so a namesake's ID is free only on proof.
	derivedIsFree := !agent.provedTaken(derived) && (agent.NamesakeID != derived || agent.NamesakeGone)
	switch {
	case stored.ID != "" && !renamed:
		choice.ID, choice.Origin = uuid.NewString(), OriginRandom
	case agent.derives() && derivedIsFree:
		choice.ID, choice.Origin = derived, OriginDerived
	default:
		choice.ID, choice.Origin = uuid.NewString(), OriginRandom
	}
	return choice
}

func (a Agent) provedTaken(id string) bool {
	return id == a.TakenID || id == a.NamesakeID && a.NamesakeLive
}

func (a Agent) derives() bool {
	// Many hosts are called localhost, so that name identifies none of them.
	if host, _, _ := strings.Cut(a.Name, "."); host == "" || strings.EqualFold(host, "localhost") {
		return false
	}
	switch a.Mode {
	case ModeDerive:
		return true
	case ModeRandom:
		return false
	default:
		// A raft voter that lost its log should not pose as its old self.
		return a.Addr.IsValid() && (!a.Server || a.WantsStableID)
	}
}
