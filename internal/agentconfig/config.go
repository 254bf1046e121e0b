package agentconfig

import "cmp"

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

	Encrypt                                      Value[string]
	EncryptVerifyIncoming, EncryptVerifyOutgoing Value[bool]
	DisableKeyringFile, AutoConfig               Value[bool]
	// Cloud is the HCP resource from which a newer Consul fetches settings, the key among them.
	Cloud Value[string]

	Bind, Advertise, AdvertiseWAN, Client Value[string]
	SerfLANBind, SerfWANBind              Value[string]
	DNS, HTTP, HTTPS, GRPC                Service
	SerfLANPort, SerfWANPort, ServerPort  Value[int]

	agentToken, oldAgentToken, defaultToken, oldDefaultToken Value[string]
	oldTLS, defaultTLS, httpsTLS, rpcTLS                     tlsBlock
	autoEncrypt                                              Value[bool]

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
}

// Service is one of the agent's client listeners.
type Service struct {
	Address Value[string]
	Port    Value[int]
}

type tlsBlock struct {
	caFile, caPath, certFile, keyFile    Value[string]
	verifyOutgoing, verifyServerHostname Value[bool]
}

func defaults() *Config {
	c := &Config{}
	c.Datacenter.V, c.Domain.V = "dc1", "consul."
	c.DisableHostNodeID.V = true
	c.EncryptVerifyIncoming.V, c.EncryptVerifyOutgoing.V = true, true
	c.Bind.V, c.Client.V = "0.0.0.0", "127.0.0.1"
	c.ServerPort.V, c.SerfLANPort.V, c.SerfWANPort.V = 8300, 8301, 8302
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
		{"auto_encrypt.tls", "", &c.autoEncrypt},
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
		{"acl.tokens.agent", "", &c.agentToken},
		{"acl.tokens.default", "", &c.defaultToken},
		{"acl_agent_token", "", &c.oldAgentToken},
		{"acl_token", "", &c.oldDefaultToken},
	}
	all = append(all, c.oldTLS.bindings("")...)
	all = append(all, c.defaultTLS.bindings("tls.defaults.")...)
	all = append(all, c.httpsTLS.bindings("tls.https.")...)
	return append(all, c.rpcTLS.bindings("tls.internal_rpc.")...)
}

func (t *tlsBlock) bindings(prefix string) []binding {
	return []binding{
		{prefix + "ca_file", "", &t.caFile},
		{prefix + "ca_path", "", &t.caPath},
		{prefix + "cert_file", "", &t.certFile},
		{prefix + "key_file", "", &t.keyFile},
		{prefix + "verify_outgoing", "", &t.verifyOutgoing},
		{prefix + "verify_server_hostname", "", &t.verifyServerHostname},
	}
}

// Incomplete reports whether a setting that seems unset may be in a file that
// could not be read.
func (c *Config) Incomplete() bool { return len(c.FileProblems)+len(c.Unread) > 0 }

// AgentToken returns the ACL token that the agent uses for itself.
func (c *Config) AgentToken() string {
	return cmp.Or(c.agentToken.V, c.oldAgentToken.V, c.defaultToken.V, c.oldDefaultToken.V)
}

// TLS is what the agent has for speaking HTTPS.
type TLS struct {
	// InUse is set if the agent has any TLS setting, for any protocol.
	InUse                             bool
	CAFile, CAPath, CertFile, KeyFile string
	VerifyServerHostname              bool
}

// TLS merges the tls blocks and their older top-level forms.
func (c *Config) TLS() TLS {
	t := TLS{InUse: c.HTTPS.Port.V > 0 || c.autoEncrypt.V || c.AutoConfig.V}
	for _, block := range []tlsBlock{c.httpsTLS, c.defaultTLS, c.oldTLS, c.rpcTLS} {
		t.CAFile, t.CAPath = cmp.Or(t.CAFile, block.caFile.V), cmp.Or(t.CAPath, block.caPath.V)
		t.CertFile, t.KeyFile = cmp.Or(t.CertFile, block.certFile.V), cmp.Or(t.KeyFile, block.keyFile.V)
		t.VerifyServerHostname = t.VerifyServerHostname || block.verifyServerHostname.V
		t.InUse = t.InUse || block.verifyOutgoing.V
	}
	t.InUse = t.InUse || t.VerifyServerHostname || t.CAFile+t.CAPath+t.CertFile != ""
	return t
}
