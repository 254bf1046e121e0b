package checks

import (
	"cmp"
	"crypto/x509"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func fileFaults(l agent.Local, credentials agent.Credentials) (findings []finding.Finding) {
	for _, fault := range credentials.Faults {
		findings = append(findings, fileFault(l, fault).From(fault.Source))
	}
	if slices.ContainsFunc(credentials.CAs, func(ca *x509.Certificate) bool { return ca.SerialNumber.Sign() < 0 }) {
		ca := cmp.Or(credentials.CAFile, credentials.CAPath)
		findings = append(findings, finding.Warn(finding.TLSFile, "Issue the CA anew before an upgrade of Consul.",
			"a CA in %s has a negative serial number, which only a Consul built before Go 1.23 takes", ca.V).From(ca.Source))
	}
	return findings
}

func fileFault(l agent.Local, fault agent.FileFault) finding.Finding {
	const code = finding.TLSFile
	path := secret.ShowPath(fault.Path)
	if strings.Contains(fault.Path, "-----BEGIN") {
		return finding.Fail(code, "Put the PEM text in a file, and give its path.", "%s holds PEM text, not a path", fault.Key)
	}
	what := fault.Key + " " + path
	_, notItsKey := errors.AsType[*agent.NotItsKeyError](fault.Err)
	switch unknown := machine.AsUnknown(fault.Err); {
	case unknown != nil:
		return finding.Skip("could not check: %s %s", what, unknown.Why)
	case fault.NoDirectory && l.Request.StartsLater:
		return finding.Warn(code, "That is fine if only the agent's own container mounts it.", "%s does not exist here, nor does its directory", what)
	case errors.Is(fault.Err, fs.ErrNotExist):
		return finding.Fail(code, "Create or mount it, or correct the path.", "%s does not exist", what)
	case fault.Closed != nil:
		return finding.Fail(code, "Let that user read it: chown or chmod it; in Kubernetes, set fsGroup or the volume's defaultMode.",
			"%s cannot be read by the agent, as uid %d: %s", what, l.UID, ownership(*fault.Closed))
	case notItsKey:
		return finding.Fail(code, "Give the unencrypted PEM key that the certificate was issued for. After a renewal, replace both files.", "%s: %v", what, fault.Err)
	case fault.Key == "ca_path":
		return finding.Fail(code, "Consul reads every file below ca_path, and every symlink as a file. Keep only PEM certificates there, or use ca_file.", "%s: %v", what, fault.Err)
	}
	return finding.Fail(code, "Give a file in PEM form, which has a line -----BEGIN CERTIFICATE-----.", "%s: %v", what, fault.Err)
}
