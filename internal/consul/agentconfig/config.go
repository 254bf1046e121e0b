package agentconfig

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// Config holds the settings that consul-init needs, with Consul's defaults.
type Config struct {
	DataDir, Datacenter, Partition, Domain Value[string]
	NodeName, NodeID                       Value[string]
	DisableHostNodeID                      Value[bool]

	Server, Bootstrap Value[bool]
	BootstrapExpect   Value[int]

	// StartJoin is -join, which Consul 1.15 made another name for RetryJoin.
	RetryJoin, StartJoin List
	RetryInterval        Value[string]
	RetryMax             Value[int]
	Rejoin               Value[bool]

	Encrypt                                      Value[secret.Text]
	EncryptVerifyIncoming, EncryptVerifyOutgoing Value[bool]
	DisableKeyringFile, AutoConfig               Value[bool]
	// Cloud is the HCP resource from which a newer Consul fetches settings, the key among them.
	Cloud Value[string]

	Bind, Advertise, AdvertiseWAN, Client Value[string]
	SerfLANBind, SerfWANBind              Value[string]
	DNS, HTTP, HTTPS, GRPC, GRPCTLS       Service
	SerfLANPort, SerfWANPort, ServerPort  Value[int]

	RaftBackend                    Value[string]
	LogFile, PIDFile, RejoinAgeMax Value[string]
	Tokens                         Tokens
	Autopilot                      Autopilot
	// WatchesEvents means that a handler runs for each user event.
	WatchesEvents bool

	// Watch and ScriptCheck are the source of one such definition, if there is any.
	Watch, ScriptCheck                         string
	Scripts, LocalScripts, Syslog, AutoEncrypt Value[bool]
	LogLevel, DefaultPolicy, PrimaryDatacenter Value[string]
	RetryJoinWAN, StartJoinWAN                 List

	blockedEndpoints List
	aclDatacenter    Value[string]
	aclEnabled       Value[bool]
	tls              tlsStanza

	// ConfigDirs are the directories whose files Consul reads.
	ConfigDirs []string
	// Ignored are files that a flag names, but Consul skips for their extension.
	Ignored List
	// Unread are files and arguments that only Consul will see: a pipe, or what
	// the Machine does not know.
	Unread List
	// Files counts the config files that were read.
	Files int
	// ArgumentProblems and FileProblems would stop Consul, or make it lose a flag.
	ArgumentProblems, FileProblems []Problem
	// Misspelt are the flags and keys that are close to one of Consul's.
	Misspelt []Misspelling
	// Variables are the settings that hold a variable which nothing expanded.
	Variables []Variable

	// flags and files are what was read, for AsJSON.
	flags Flags
	files []configFile
}

// Service is one of the agent's client listeners.
type Service struct {
	Address Value[string]
	Port    Value[int]
}

// Sockets returns the paths of its Unix sockets.
func (s Service) Sockets() (paths []string) {
	for word := range strings.FieldsSeq(s.Address.V) {
		if path, is := strings.CutPrefix(word, "unix://"); is && s.Port.V > 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

// Autopilot is what a server gives a cluster that it founds.
type Autopilot struct {
	CleanupDeadServers                            Value[bool]
	MaxTrailingLogs, MinQuorum                    Value[int]
	LastContactThreshold, ServerStabilizationTime Value[string]
}

// Tokens are the agent's ACL tokens.
type Tokens struct {
	Agent, Default, InitialManagement Value[secret.Text]
	// Persist means that tokens in the data directory beat these.
	Persist Value[bool]
}

func defaults() *Config {
	c := &Config{}
	c.Datacenter.V, c.Domain.V = "dc1", "consul."
	c.DisableHostNodeID.V = true
	c.EncryptVerifyIncoming.V, c.EncryptVerifyOutgoing.V = true, true
	c.Bind.V, c.Client.V = "0.0.0.0", "127.0.0.1"
	c.ServerPort.V, c.SerfLANPort.V, c.SerfWANPort.V = 8300, 8301, 8302
	c.RejoinAgeMax.V = "168h"
	c.HTTP.Port.V, c.DNS.Port.V = 8500, 8600
	return c
}

// binding ties a setting to its dotted config key, and to its flag if it has one.
type binding struct {
	key, flag string
	setting   setting
}

func (c *Config) bindings() []binding {
	all := []binding{
		{"data_dir", "data-dir", &c.DataDir},
		{"datacenter", "datacenter", &c.Datacenter},
		{"partition", "", &c.Partition},
		{"domain", "domain", &c.Domain},
		{"node_name", "node", &c.NodeName},
		{"node_id", "node-id", &c.NodeID},
		{"disable_host_node_id", "disable-host-node-id", &c.DisableHostNodeID},
		{"server", "server", &c.Server},
		{"bootstrap", "bootstrap", &c.Bootstrap},
		{"bootstrap_expect", "bootstrap-expect", &c.BootstrapExpect},
		{"retry_join", "retry-join", &c.RetryJoin},
		{"start_join", "join", &c.StartJoin},
		{"retry_interval", "retry-interval", &c.RetryInterval},
		{"retry_max", "retry-max", &c.RetryMax},
		{"rejoin_after_leave", "rejoin", &c.Rejoin},
		{"encrypt", "encrypt", &c.Encrypt},
		{"encrypt_verify_incoming", "", &c.EncryptVerifyIncoming},
		{"encrypt_verify_outgoing", "", &c.EncryptVerifyOutgoing},
		{"disable_keyring_file", "disable-keyring-file", &c.DisableKeyringFile},
		{"auto_config.enabled", "", &c.AutoConfig},
		{"cloud.resource_id", "", &c.Cloud},
		{"auto_encrypt.tls", "", &c.AutoEncrypt},
		{"bind_addr", "bind", &c.Bind},
		{"advertise_addr", "advertise", &c.Advertise},
		{"advertise_addr_wan", "advertise-wan", &c.AdvertiseWAN},
		{"client_addr", "client", &c.Client},
		{"serf_lan", "serf-lan-bind", &c.SerfLANBind},
		{"serf_wan", "serf-wan-bind", &c.SerfWANBind},
		{"addresses.dns", "", &c.DNS.Address},
		{"addresses.http", "", &c.HTTP.Address},
		{"addresses.https", "", &c.HTTPS.Address},
		{"addresses.grpc", "", &c.GRPC.Address},
		{"ports.dns", "dns-port", &c.DNS.Port},
		{"ports.http", "http-port", &c.HTTP.Port},
		{"ports.https", "https-port", &c.HTTPS.Port},
		{"ports.grpc", "grpc-port", &c.GRPC.Port},
		{"ports.serf_lan", "serf-lan-port", &c.SerfLANPort},
		{"ports.serf_wan", "serf-wan-port", &c.SerfWANPort},
		{"ports.server", "server-port", &c.ServerPort},
		{"addresses.grpc_tls", "", &c.GRPCTLS.Address},
		{"ports.grpc_tls", "grpc-tls-port", &c.GRPCTLS.Port},
		{"retry_join_wan", "retry-join-wan", &c.RetryJoinWAN},
		{"start_join_wan", "join-wan", &c.StartJoinWAN},
		{"primary_datacenter", "", &c.PrimaryDatacenter},
		{"enable_script_checks", "enable-script-checks", &c.Scripts},
		{"enable_local_script_checks", "enable-local-script-checks", &c.LocalScripts},
		{"enable_syslog", "syslog", &c.Syslog},
		{"log_file", "log-file", &c.LogFile},
		{"log_level", "log-level", &c.LogLevel},
		{"pid_file", "pid-file", &c.PIDFile},
		{"server_rejoin_age_max", "", &c.RejoinAgeMax},
		{"raft_logstore.backend", "", &c.RaftBackend},
		{"autopilot.cleanup_dead_servers", "", &c.Autopilot.CleanupDeadServers},
		{"autopilot.max_trailing_logs", "", &c.Autopilot.MaxTrailingLogs},
		{"autopilot.min_quorum", "", &c.Autopilot.MinQuorum},
		{"autopilot.last_contact_threshold", "", &c.Autopilot.LastContactThreshold},
		{"autopilot.server_stabilization_time", "", &c.Autopilot.ServerStabilizationTime},
		{"http_config.block_endpoints", "", &c.blockedEndpoints},
		{"acl.enabled", "", &c.aclEnabled},
		{"acl_datacenter", "", &c.aclDatacenter},
		{"acl.enable_token_persistence", "", &c.Tokens.Persist},
		// An old key comes before its successor, which then wins within one file.
		{"acl_default_policy", "", &c.DefaultPolicy},
		{"acl.default_policy", "", &c.DefaultPolicy},
		{"acl_agent_token", "", &c.Tokens.Agent},
		{"acl.tokens.agent", "", &c.Tokens.Agent},
		{"acl_token", "", &c.Tokens.Default},
		{"acl.tokens.default", "", &c.Tokens.Default},
		{"acl_master_token", "", &c.Tokens.InitialManagement},
		{"acl.tokens.master", "", &c.Tokens.InitialManagement},
		{"acl.tokens.initial_management", "", &c.Tokens.InitialManagement},
	}
	return append(all, c.tls.bindings()...)
}

// Incomplete reports whether a setting that seems unset may be in a file that
// could not be read.
func (c *Config) Incomplete() bool { return len(c.FileProblems)+len(c.Unread) > 0 }

// ACLsEnabled reports whether the agent enforces ACLs. The old acl_datacenter turns them on too.
func (c *Config) ACLsEnabled() bool { return c.aclEnabled.V || c.aclDatacenter.V != "" }

// ServesKeyToAnyone returns a listener through which a caller on another host
// needs neither a token nor a certificate to read the gossip keys.
func (c *Config) ServesKeyToAnyone() (address Value[string], open bool) {
	endpoint := "/v1/operator/keyring"
	blocks := func(prefix Value[string]) bool { return prefix.Unknown || strings.HasPrefix(endpoint, prefix.V) }
	denies := c.aclEnabled.Unknown || c.ACLsEnabled() && (c.DefaultPolicy.V == "deny" || c.DefaultPolicy.Unknown)
	// No file overrides -hcl.
	mayDeny := c.Incomplete() && c.DefaultPolicy.Source != "-hcl"
	if denies || mayDeny || slices.ContainsFunc(c.blockedEndpoints, blocks) {
		return address, false
	}
	services := []Service{c.HTTP}
	if verify := c.API().VerifyIncoming; !verify.V && !verify.Unknown {
		services = append(services, c.HTTPS)
	}
	for _, service := range services {
		address = cmp.Or(service.Address, c.Client)
		for word := range strings.FieldsSeq(address.V) {
			if ip, err := netip.ParseAddr(strings.Trim(word, "[]")); service.Port.V > 0 && err == nil && !ip.IsLoopback() {
				return address, true
			}
		}
	}
	return address, false
}
