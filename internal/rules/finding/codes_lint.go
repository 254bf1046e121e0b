package finding

// The codes of deployment files. docs/lint.md explains each.
const (
	InputInvalid       Code = "input-invalid"
	InputTooLarge      Code = "input-too-large"
	UnrenderedTemplate Code = "unrendered-template"
	NoAgent            Code = "no-agent"
	MissingReference   Code = "missing-reference"

	PeersNeverPublished  Code = "peers-never-published"
	OrderedReadyDeadlock Code = "ordered-ready-deadlock"
	UnknownPeer          Code = "unknown-peer"
	UnsafeRollout        Code = "unsafe-rollout"
	EphemeralServerData  Code = "ephemeral-server-data"
	SharedIdentity       Code = "shared-identity"
	UnboundedLeave       Code = "unbounded-leave"
	PortUnserved         Code = "port-unserved"
	VariableIgnored      Code = "variable-ignored"
)
