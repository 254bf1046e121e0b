package agentconfig

import (
	"flag"
	"slices"
	"strings"
)

// Dated is a flag or key that only some releases take. Added and Removed are the
// minor numbers of releases 1.x, or -1.
type Dated struct {
	Name, Source   string
	Added, Removed int
	// Instead is what the other releases take, if anything.
	Instead string
}

func datedSettings() (all []Dated) {
	add := func(added, removed int, instead, names string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, Dated{Name: name, Added: added, Removed: removed, Instead: instead})
		}
	}
	add(-1, 0, "", `-atlas -atlas-token -atlas-join -atlas-endpoint atlas_infrastructure atlas_token atlas_acl_token atlas_join
		atlas_endpoint addresses.rpc ports.rpc`)
	add(-1, 0, "-datacenter", "-dc")
	add(-1, 0, "a provider= join entry", `-retry-join-azure-tag-name -retry-join-azure-tag-value -retry-join-ec2-region
		-retry-join-ec2-tag-key -retry-join-ec2-tag-value -retry-join-gce-credentials-file -retry-join-gce-project-name
		-retry-join-gce-tag-value -retry-join-gce-zone-pattern retry_join_azure retry_join_ec2 retry_join_gce`)
	add(-1, 0, "advertise_addr", "advertise_addrs")
	add(-1, 0, "the telemetry block", "dogstatsd_addr dogstatsd_tags statsd_addr statsite_addr statsite_prefix")
	add(-1, 0, "telemetry.metrics_prefix", "telemetry.statsite_prefix")
	add(-1, 0, "http_config.response_headers", "http_api_response_headers")
	add(-1, 0, "recursors", "recursor")
	add(-1, 1, "args", "check.script checks.script service.check.script service.checks.script services.check.script services.checks.script")
	add(-1, 13, "", "telemetry.disable_compat_1.9")
	add(9, -1, "ui", "ui_config")
	add(12, -1, "the top-level TLS keys", "tls")
	add(13, -1, "", "peering")
	add(14, -1, "ports.grpc", "ports.grpc_tls -grpc-tls-port")
	return all
}

var dated = datedSettings()

func datedFlags(flags Flags) (found []Dated) {
	for _, d := range dated {
		if d.Source = d.Name; slices.ContainsFunc(flags, func(flag Flag) bool { return d.Name[0] == '-' && d.Name[1:] == flag.Name }) {
			found = append(found, d)
		}
	}
	return found
}

func datedKeys(root tree, source string) (found []Dated) {
	for _, d := range dated {
		if d.Source = source; d.Name[0] != '-' && hasKey(root, d.Name) {
			found = append(found, d)
		}
	}
	return found
}
