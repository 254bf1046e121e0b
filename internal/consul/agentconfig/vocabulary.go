package agentconfig

import (
	"slices"
	"strings"
)

// keysOf returns the keys that some version of Consul takes in a block. It is
// empty for a block whose keys are free, or not worth knowing. A key that is
// missing here does no harm unless it is very close to one that is not.
func keysOf(block string) string {
	switch block {
	case "":
		return `acl acl_agent_master_token acl_agent_token acl_datacenter acl_default_policy acl_down_policy
			acl_enable_key_list_policy acl_enforce_version_8 acl_master_token acl_replication_token acl_token acl_ttl
			addresses advertise_addr advertise_addr_ipv4 advertise_addr_ipv6 advertise_addr_wan advertise_addr_wan_ipv4
			advertise_addr_wan_ipv6 advertise_reconnect_timeout alt_domain audit auto_config auto_encrypt
			auto_reload_config autopilot bind_addr bootstrap bootstrap_expect ca_file ca_path cache cert_file check
			check_output_max_size check_update_interval checks client_addr cloud config_entries connect data_dir
			datacenter default_intention_policy default_query_time disable_anonymous_signature disable_coordinates
			disable_host_node_id disable_http_unprintable_char_filter disable_keyring_file disable_remote_exec
			disable_update_check discard_check_output discovery_max_stale dns_config domain enable_acl_replication
			enable_agent_tls_for_checks enable_central_service_config enable_debug enable_local_script_checks
			enable_script_checks enable_syslog encrypt encrypt_verify_incoming encrypt_verify_outgoing experiments
			gossip_lan gossip_wan http_config key_file leave_on_terminate license_path limits locality log_file log_json
			log_level log_rotate_bytes log_rotate_duration log_rotate_max_files max_query_time node_id node_meta
			node_name non_voting_server partition peering performance pid_file ports primary_datacenter primary_gateways
			primary_gateways_interval protocol raft_boltdb raft_logstore raft_protocol raft_snapshot_interval
			raft_snapshot_threshold raft_trailing_logs read_replica reconnect_timeout reconnect_timeout_wan recursors
			rejoin_after_leave reporting retry_interval retry_interval_wan retry_join retry_join_wan retry_max
			retry_max_wan rpc segment segments serf_lan serf_lan_allowed_cidrs serf_wan serf_wan_allowed_cidrs server
			server_name server_rejoin_age_max service services session_ttl_min skip_leave_on_interrupt snapshot_agent
			start_join start_join_wan syslog_facility tagged_addresses telemetry tls tls_cipher_suites tls_min_version
			tls_prefer_server_cipher_suites translate_wan_addrs ui ui_config ui_content_path ui_dir unix_sockets
			use_streaming_backend verify_incoming verify_incoming_https verify_incoming_rpc verify_outgoing
			verify_server_hostname watches xds`
	case "acl":
		return `default_policy disabled_ttl down_policy enable_key_list_policy enable_token_persistence
			enable_token_replication enabled msp_disable_bootstrap policy_ttl role_ttl token_ttl tokens`
	case "acl.tokens":
		return `agent agent_master agent_recovery config_file_service_registration default dns initial_management
			managed_service_provider master replication`
	case "addresses":
		return `dns grpc grpc_tls http https`
	case "ports":
		return `dns expose_max_port expose_min_port grpc grpc_tls http https proxy_max_port proxy_min_port serf_lan
			serf_wan server sidecar_max_port sidecar_min_port`
	case "auto_config":
		return `authorization dns_sans enabled intro_token intro_token_file ip_sans server_addresses`
	case "auto_encrypt":
		return `allow_tls dns_san ip_san tls`
	case "autopilot":
		return `cleanup_dead_servers disable_upgrade_migration last_contact_threshold max_trailing_logs min_quorum
			redundancy_zone_tag server_stabilization_time upgrade_version_tag`
	case "connect":
		return `ca_config ca_provider enable_mesh_gateway_wan_federation enable_serverless_plugin enabled`
	case "performance":
		return `grpc_keepalive_interval grpc_keepalive_timeout leave_drain_time raft_multiplier rpc_hold_timeout`
	case "ui_config":
		return `content_path dashboard_url_templates dir enabled metrics_provider metrics_provider_files
			metrics_provider_options_json metrics_proxy`
	case "tls":
		return `defaults grpc https internal_rpc`
	case "tls.defaults", "tls.grpc", "tls.https", "tls.internal_rpc":
		return `ca_file ca_path cert_file key_file tls_cipher_suites tls_min_version use_auto_cert verify_incoming
			verify_outgoing verify_server_hostname`
	}
	return ""
}

// renamedFlags are those whose config key is not the same word with underscores.
// The keys for -ui are the old ones, which every version takes.
var renamedFlags = map[string]string{
	"advertise":             "advertise_addr",
	"advertise-wan":         "advertise_addr_wan",
	"allow-write-http-from": "http_config.allow_write_http_from",
	"bind":                  "bind_addr",
	"client":                "client_addr",
	"dns-port":              "ports.dns",
	"grpc-port":             "ports.grpc",
	"grpc-tls-port":         "ports.grpc_tls",
	"http-port":             "ports.http",
	"https-port":            "ports.https",
	"join":                  "start_join",
	"join-wan":              "start_join_wan",
	"node":                  "node_name",
	"primary-gateway":       "primary_gateways",
	"recursor":              "recursors",
	"rejoin":                "rejoin_after_leave",
	"serf-lan-bind":         "serf_lan",
	"serf-lan-port":         "ports.serf_lan",
	"serf-wan-bind":         "serf_wan",
	"serf-wan-port":         "ports.serf_wan",
	"server-port":           "ports.server",
	"syslog":                "enable_syslog",
}

// keyOfFlag returns the dotted config key that a flag sets, or nothing if there is none.
func keyOfFlag(name string) string {
	if !isKnownFlag(name) || hasWord("config-dir config-file config-format dev h hcl help", name) {
		return ""
	}
	if key, ok := renamedFlags[name]; ok {
		return key
	}
	return strings.ReplaceAll(name, "-", "_")
}

func isListFlag(name string) bool {
	return hasWord(`allow-write-http-from join join-wan primary-gateway recursor retry-join retry-join-wan
		serf-lan-allowed-cidrs serf-wan-allowed-cidrs`, name)
}

func isNumberFlag(name string) bool {
	return strings.HasSuffix(name, "-port") || hasWord(`bootstrap-expect check_output_max_size log-rotate-bytes
		log-rotate-max-files protocol raft-protocol retry-max retry-max-wan`, name)
}

func hasWord(words, word string) bool { return slices.Contains(strings.Fields(words), word) }
