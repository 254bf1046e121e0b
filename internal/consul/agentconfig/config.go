package agentconfig

import (
	"cmp"
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// Config holds the settings that consul-init needs, with Consul's defaults.
type Config struct {
	DataDir, Datacenter, Partition, Domain Value[string]
	NodeName, NodeID                       Value[string]
	DisableHostNodeID                      Value[bool]
	// Segment, like Partition, is a setting of Consul Enterprise.
	Segment Value[string]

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
	// IntroToken is the JWT with which auto_config introduces the agent. It beats IntroTokenFile.
	IntroToken     Value[secret.Text]
	IntroTokenFile Value[string]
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
	// ResourceAPIs means that the experiment resource-apis is on.
	ResourceAPIs bool

	// Watch and ScriptCheck name the file or flag that last defines a watch, or a
	// check that runs a script. They are empty if nothing does.
	Watch, ScriptCheck string

	// Services are those that the config defines. CheckedServices are the service_id of each check that stands alone.
	Services        []ServiceDefinition
	CheckedServices List
	// NodeCheckTokens has the token, set or not, of each check that belongs to no service.
	NodeCheckTokens []Value[secret.Text]

	Scripts, LocalScripts, Syslog, AutoEncrypt Value[bool]
	LogLevel, DefaultPolicy, PrimaryDatacenter Value[string]
	RetryJoinWAN, StartJoinWAN                 List

	blockedEndpoints List
	writesOnlyFrom   List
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
	// Versioned are the flags and keys that only some releases take.
	Versioned []VersionedSetting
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

// Sockets returns the paths of the service's Unix sockets. A service whose port is off has none.
func (s Service) Sockets() []string {
	if s.Port.V <= 0 {
		return nil
	}
	var paths []string
	for word := range strings.FieldsSeq(s.Address.V) {
		if path, ok := strings.CutPrefix(word, "unix://"); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// Autopilot holds the autopilot settings. They take effect only when the server bootstraps a new cluster.
type Autopilot struct {
	CleanupDeadServers                            Value[bool]
	MaxTrailingLogs, MinQuorum                    Value[int]
	LastContactThreshold, ServerStabilizationTime Value[string]
}

// Tokens are the agent's ACL tokens.
type Tokens struct {
	Agent, Default, InitialManagement Value[secret.Text]
	// Recovery is judged by the agent that has it and not by the cluster, and may write no node.
	Recovery Value[secret.Text]
	// Registration is for the services of the config, since Consul 1.15.
	Replication, Registration Value[secret.Text]
	// Replicate means that a secondary datacenter copies tokens as well as policies.
	Replicate Value[bool]
	// Persist means that tokens in the data directory beat these.
	Persist Value[bool]
}

// defaults returns the settings of an agent that is given no flag and no file.
func defaults() *Config {
	c := &Config{}
	c.Datacenter.V = "dc1"
	c.Domain.V = "consul."
	c.DisableHostNodeID.V = true
	c.EncryptVerifyIncoming.V = true
	c.EncryptVerifyOutgoing.V = true
	c.RejoinAgeMax.V = "168h"

	c.Bind.V = "0.0.0.0"
	c.Client.V = "127.0.0.1"
	c.ServerPort.V = 8300
	c.SerfLANPort.V = 8301
	c.SerfWANPort.V = 8302
	c.HTTP.Port.V = 8500
	c.DNS.Port.V = 8600
	return c
}

// Incomplete reports whether a setting that seems unset may be in a file that
// could not be read.
func (c *Config) Incomplete() bool { return len(c.FileProblems)+len(c.Unread) > 0 }

// ACLsEnabled reports whether the agent enforces ACLs. The old acl_datacenter turns them on too.
func (c *Config) ACLsEnabled() bool { return c.aclEnabled.V || c.aclDatacenter.V != "" }

// DeniesByDefault reports whether the agent's own settings refuse a caller who has no token.
func (c *Config) DeniesByDefault() bool { return c.ACLsEnabled() && c.DefaultPolicy.V == "deny" }

// ReplicatesACLs is true of a server under ACLs in a secondary datacenter.
func (c *Config) ReplicatesACLs() bool { return c.Server.V && c.ACLsEnabled() && c.IsSecondary() }

// Primary returns the primary datacenter, which is the agent's own unless a setting names another.
func (c *Config) Primary() string {
	return cmp.Or(c.PrimaryDatacenter.V, c.aclDatacenter.V, c.Datacenter.V)
}

// IsSecondary reports whether another datacenter is the primary.
func (c *Config) IsSecondary() bool { return !strings.EqualFold(c.Primary(), c.Datacenter.V) }

// SeparatePool returns the segment or partition of an Enterprise client that does not gossip in the default pool.
func (c *Config) SeparatePool() (setting Value[string], has bool) {
	switch {
	case c.Server.V:
		return Value[string]{}, false
	case c.Segment.V != "":
		return c.Segment, true
	}
	return c.Partition, c.Partition.V != "" && !strings.EqualFold(c.Partition.V, "default")
}
