package finding

// The codes of an agent's own settings and files. docs/checks.md explains each.
const (
	NotChecked Code = "not-checked"

	BadArgument        Code = "bad-argument"
	UnknownSetting     Code = "unknown-setting"
	UnexpandedVariable Code = "unexpanded-variable"

	ConfigInvalid  Code = "config-invalid"
	ConfigSkipped  Code = "config-skipped"
	ConsulRejects  Code = "consul-rejects"
	ScriptsOpen    Code = "scripts-open"
	FileUnwritable Code = "file-unwritable"

	KeyInvalid      Code = "key-invalid"
	KeyMissing      Code = "key-missing"
	KeyOverridden   Code = "key-overridden"
	KeyEncodedTwice Code = "key-encoded-twice"
	KeyNotInKeyring Code = "key-not-in-keyring"
	KeyOnDataVolume Code = "key-on-data-volume"
	KeyServed       Code = "key-served"

	IDInvalid Code = "id-invalid"
	IDMissing Code = "id-missing"
	IDRenamed Code = "id-renamed"

	PeerInvalid  Code = "peer-invalid"
	TooManyPeers Code = "too-many-peers"
	NoPeers      Code = "no-peers"
	NeverReady   Code = "never-ready"

	DataDirMissing      Code = "data-dir-missing"
	DataDirUnwritable   Code = "data-dir-unwritable"
	DataDirInUse        Code = "data-dir-in-use"
	DataDirRootOnly     Code = "data-dir-root-only"
	DataDirIsConfig     Code = "data-dir-is-config-dir"
	ServerTooOld        Code = "server-too-old"
	KeyringDamaged      Code = "keyring-damaged"
	RaftUnreadable      Code = "raft-unreadable"
	RaftStoreUnread     Code = "raft-store-unread"
	RaftSnapshotDamaged Code = "raft-snapshot-damaged"
	RaftSnapshotMissing Code = "raft-snapshot-missing"
	DiskFull            Code = "disk-full"
	PeersJSONInvalid    Code = "peers-json-invalid"
	PeersJSONIgnored    Code = "peers-json-ignored"
	OutMissing          Code = "out-missing"
	OutUnwritable       Code = "out-unwritable"
	OutNotOurs          Code = "out-not-ours"
	AgentRunning        Code = "agent-running"

	AddressInvalid  Code = "address-invalid"
	AddressNotLocal Code = "address-not-local"
	PortPrivileged  Code = "port-privileged"
	PortInUse       Code = "port-in-use"

	BootstrapConflict Code = "bootstrap-conflict"
	EvenServers       Code = "even-servers"
	TooFewServers     Code = "too-few-servers"

	TLSFile       Code = "tls-file"
	TLSKeyExposed Code = "tls-key-exposed"
	TLSExpiry     Code = "tls-expiry"

	ACLTokenFile      Code = "acl-token-file"
	ACLTokenMissing   Code = "acl-token-missing"
	IntroTokenInvalid Code = "intro-token-invalid"
)

// The codes of an agent among its peers.
const (
	PeerUnresolved     Code = "peer-unresolved"
	PeerWildcard       Code = "peer-wildcard"
	TooFewPeers        Code = "too-few-peers"
	KeyMismatch        Code = "key-mismatch"
	IDTaken            Code = "id-taken"
	NameTaken          Code = "name-taken"
	NameHeld           Code = "name-held"
	DatacenterMismatch Code = "datacenter-mismatch"
	ExpectMismatch     Code = "expect-mismatch"
	SeveralBootstrap   Code = "several-bootstrap"
	AnotherCluster     Code = "another-cluster"
	StartWouldWait     Code = "start-would-wait"
	ClusterSplit       Code = "cluster-split"
	UDPBlocked         Code = "udp-blocked"
	RPCBlocked         Code = "rpc-blocked"
	PeerPort           Code = "peer-port"
	WANCut             Code = "wan-cut"
	PrimaryUnknown     Code = "primary-unknown"
	AutoEncryptRefused Code = "auto-encrypt-refused"
	TLSRejected        Code = "tls-rejected"
	ACLTokenDenied     Code = "acl-token-denied"
	ACLTokenUnknown    Code = "acl-token-unknown"
)
