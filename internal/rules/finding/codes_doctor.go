package finding

// The codes of a running cluster, which only doctor gives.
const (
	RaftStalePeers   Code = "raft-stale-peers"
	NoFaultTolerance Code = "no-fault-tolerance"
	ServerNotVoting  Code = "server-not-voting"
	NoServers        Code = "no-servers"
	Unreachable      Code = "unreachable"
	LeaderUnsteady   Code = "leader-unsteady"
	LeaderUnknown    Code = "leader-unknown"
	ClientsStranded  Code = "clients-stranded"
	ReplicasDiffer   Code = "replicas-differ"
	AutopilotDiffers Code = "autopilot-differs"
	ServerWaits      Code = "server-waits"
	AgentDown        Code = "agent-down"
	NoLeader         Code = "no-leader"
	NotMember        Code = "not-member"
	NotRegistered    Code = "not-registered"
	NotDeregistered  Code = "not-deregistered"
	DNSFails         Code = "dns-fails"
	WANNotJoined     Code = "wan-not-joined"
	ReplicationFails Code = "replication-fails"
)
