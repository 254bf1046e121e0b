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
	// RandomID is the ID to take where a random one is needed. If it is empty, Choose draws one.
	RandomID string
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
	isVoter := agent.Server && agent.HasRaftState
	handsOff := agent.Mode == ModeOff || isVoter
	switch {
	case handsOff && stored.ID == "":
		return Choice{Origin: OriginConsul}
	case handsOff:
		return Choice{ID: stored.ID, Origin: OriginFile}
	case stored.ID == "" || agent.wasRenamed(stored):
		return agent.newID(stored)
	case agent.provedTaken(stored.ID):
		// A live agent has this ID, so the disk is a clone.
		return agent.randomID(stored)
	}
	return Choice{ID: stored.ID, Origin: OriginFile}
}

func (a Agent) newID(stored Stored) Choice {
	derived := a.Derived()
	// Two live agents with one name and one ID overwrite each other's services,
	// so a namesake's ID is free only on proof.
	namesakeMayHoldIt := a.NamesakeID == derived && !a.NamesakeGone
	if !a.derives() || a.provedTaken(derived) || namesakeMayHoldIt {
		return a.randomID(stored)
	}
	return Choice{ID: derived, Origin: OriginDerived, Replaces: stored.ID, name: a.Name}
}

func (a Agent) randomID(stored Stored) Choice {
	id := a.RandomID
	if id == "" {
		id = uuid.NewString()
	}
	return Choice{ID: id, Origin: OriginRandom, Replaces: stored.ID, name: a.Name}
}

// wasRenamed is true of a client whose stored ID was written for another name.
func (a Agent) wasRenamed(stored Stored) bool {
	return !a.Server && stored.Name != "" && !strings.EqualFold(stored.Name, a.Name)
}

func (a Agent) provedTaken(id string) bool {
	heldByNamesake := id == a.NamesakeID && a.NamesakeLive
	return id == a.TakenID || heldByNamesake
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
