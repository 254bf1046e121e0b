package agentconfig

import "slices"

// binding ties a setting to its dotted config key, and to its flag if it has one.
type binding struct {
	key, flag string
	setting   setting
}

// bindings lists every setting that consul-init reads. Each row is a key, its flag, and the field that they set.
func (c *Config) bindings() []binding {
	return slices.Concat(c.memberBindings(), c.listenerBindings(), c.operationBindings(), c.aclBindings(), c.tls.bindings())
}

// memberBindings say who the agent is, and how it joins its cluster.
func (c *Config) memberBindings() []binding {
	return []binding{
		{"data_dir", "data-dir", &c.DataDir},
		{"datacenter", "datacenter", &c.Datacenter},
		{"partition", "", &c.Partition},
		{"segment", "segment", &c.Segment},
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
		{"auto_config.intro_token", "", &c.IntroToken},
		{"auto_config.intro_token_file", "", &c.IntroTokenFile},
		{"cloud.resource_id", "", &c.Cloud},
		{"auto_encrypt.tls", "", &c.AutoEncrypt},
	}
}

// listenerBindings say where the agent listens.
func (c *Config) listenerBindings() []binding {
	return []binding{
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
	}
}

// operationBindings cover federation, scripts, logs, raft and autopilot.
func (c *Config) operationBindings() []binding {
	return []binding{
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
	}
}

// aclBindings say who may use the API, and which tokens the agent uses.
func (c *Config) aclBindings() []binding {
	return []binding{
		{"http_config.block_endpoints", "", &c.blockedEndpoints},
		{"http_config.allow_write_http_from", "", &c.writesOnlyFrom},
		{"acl.enable_token_replication", "", &c.Tokens.Replicate},
		{"acl.tokens.config_file_service_registration", "", &c.Tokens.Registration},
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
		{"acl_replication_token", "", &c.Tokens.Replication},
		{"acl.tokens.replication", "", &c.Tokens.Replication},
		{"acl_agent_master_token", "", &c.Tokens.Recovery},
		{"acl.tokens.agent_master", "", &c.Tokens.Recovery},
		{"acl.tokens.agent_recovery", "", &c.Tokens.Recovery},
		{"acl_master_token", "", &c.Tokens.InitialManagement},
		{"acl.tokens.master", "", &c.Tokens.InitialManagement},
		{"acl.tokens.initial_management", "", &c.Tokens.InitialManagement},
	}
}
