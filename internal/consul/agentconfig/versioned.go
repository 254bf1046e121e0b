package agentconfig

import (
	"slices"
	"strings"
)

// VersionedSetting is a flag or key that only some releases take. Added and Removed are the
// minor numbers of releases 1.x, or -1.
type VersionedSetting struct {
	Name, Source   string
	Added, Removed int
	// Instead is what the other releases take, if anything.
	Instead string
}

// versionedSettings lists the flags, which start with a dash, and the dotted keys that a release added or removed.
var versionedSettings = slices.Concat(
	removedIn(0, "", `-atlas -atlas-token -atlas-join -atlas-endpoint atlas_infrastructure atlas_token
		atlas_acl_token atlas_join atlas_endpoint addresses.rpc ports.rpc`),
	removedIn(0, "-datacenter", "-dc"),
	removedIn(0, "a provider= join entry", `-retry-join-azure-tag-name -retry-join-azure-tag-value
		-retry-join-ec2-region -retry-join-ec2-tag-key -retry-join-ec2-tag-value -retry-join-gce-credentials-file
		-retry-join-gce-project-name -retry-join-gce-tag-value -retry-join-gce-zone-pattern
		retry_join_azure retry_join_ec2 retry_join_gce`),
	removedIn(0, "advertise_addr", "advertise_addrs"),
	removedIn(0, "the telemetry block", "dogstatsd_addr dogstatsd_tags statsd_addr statsite_addr statsite_prefix"),
	removedIn(0, "telemetry.metrics_prefix", "telemetry.statsite_prefix"),
	removedIn(0, "http_config.response_headers", "http_api_response_headers"),
	removedIn(0, "recursors", "recursor"),
	removedIn(1, "args", `check.script checks.script service.check.script service.checks.script
		services.check.script services.checks.script`),
	removedIn(13, "", "telemetry.disable_compat_1.9"),

	addedIn(9, "ui", "ui_config"),
	addedIn(12, "the top-level TLS keys", "tls"),
	addedIn(13, "", "peering"),
	addedIn(14, "ports.grpc", "ports.grpc_tls -grpc-tls-port"),
)

// removedIn describes the names, separated by white space, that Consul 1.minor stopped taking.
func removedIn(minor int, instead, names string) []VersionedSetting {
	return VersionedSetting{Added: -1, Removed: minor, Instead: instead}.forEach(names)
}

// addedIn describes the names, separated by white space, that Consul 1.minor began to take.
func addedIn(minor int, instead, names string) []VersionedSetting {
	return VersionedSetting{Added: minor, Removed: -1, Instead: instead}.forEach(names)
}

// forEach returns a copy of d for each of the names.
func (d VersionedSetting) forEach(names string) []VersionedSetting {
	var all []VersionedSetting
	for name := range strings.FieldsSeq(names) {
		d.Name = name
		all = append(all, d)
	}
	return all
}

func versionedFlags(flags Flags) []VersionedSetting {
	var found []VersionedSetting
	for _, setting := range versionedSettings {
		isGiven := slices.ContainsFunc(flags, func(flag Flag) bool { return "-"+flag.Name == setting.Name })
		if isGiven {
			setting.Source = setting.Name
			found = append(found, setting)
		}
	}
	return found
}

func versionedKeys(root tree, source string) []VersionedSetting {
	var found []VersionedSetting
	for _, setting := range versionedSettings {
		isFlag := strings.HasPrefix(setting.Name, "-")
		if !isFlag && hasKey(root, setting.Name) {
			setting.Source = source
			found = append(found, setting)
		}
	}
	return found
}
