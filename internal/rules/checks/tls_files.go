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

// tlsFileFaults reports the files of one protocol that Consul could not load.
func tlsFileFaults(l agent.Local, protocol agent.Credentials) []finding.Finding {
	var findings []finding.Finding
	for _, fault := range protocol.Faults {
		findings = append(findings, tlsFileFault(l, fault).From(fault.Source))
	}

	if slices.ContainsFunc(protocol.CAs, hasNegativeSerial) {
		ca := cmp.Or(protocol.CAFile, protocol.CAPath)
		findings = append(findings, finding.Warn(finding.TLSFile, "Issue the CA anew before an upgrade of Consul.",
			"a CA in %s has a negative serial number, which only a Consul built before Go 1.23 takes",
			ca.V).From(ca.Source))
	}
	return findings
}

func hasNegativeSerial(cert *x509.Certificate) bool { return cert.SerialNumber.Sign() < 0 }

func tlsFileFault(l agent.Local, fault agent.FileFault) finding.Finding {
	const code = finding.TLSFile
	if strings.Contains(fault.Path, "-----BEGIN") {
		return finding.Fail(code, "Put the PEM text in a file, and give its path.",
			"%s holds PEM text, not a path", fault.Key)
	}

	file := fault.Key + " " + secret.ShowPath(fault.Path)
	unknown := machine.AsUnknown(fault.Err)
	switch {
	case unknown != nil:
		return finding.Skip("could not check: %s %s", file, unknown.Why).AsUnchecked()
	case fault.NoDirectory && l.Request.StartsLater:
		return finding.Warn(code, "That is fine if only the agent's own container mounts it.",
			"%s does not exist here, nor does its directory", file)
	case errors.Is(fault.Err, fs.ErrNotExist):
		return finding.Fail(code, "Create or mount it, or correct the path.", "%s does not exist", file)
	case fault.Closed != nil:
		return finding.Fail(code,
			"Let that user read it: chown or chmod it. In Kubernetes, set fsGroup or the volume's defaultMode.",
			"%s cannot be read by the agent, as uid %d: %s", file, l.UID, describeOwnership(*fault.Closed))
	}
	return finding.Fail(code, hintForContent(fault), "%s: %v", file, fault.Err)
}

// hintForContent gives the fix for a file that is there, and holds the wrong thing.
func hintForContent(fault agent.FileFault) string {
	_, notItsKey := errors.AsType[*agent.NotItsKeyError](fault.Err)
	switch {
	case notItsKey:
		return "Give the unencrypted PEM key that the certificate was issued for. After a renewal, replace both files."
	case fault.Key == "ca_path":
		return "Consul reads every file below ca_path, and every symlink as a file. " +
			"Keep only PEM certificates there, or use ca_file."
	}
	return "Give a file in PEM form, which has a line -----BEGIN CERTIFICATE-----."
}

// exposedKey finds a key that every user may replace. One that all may only read is usual in a container.
func exposedKey(protocol agent.Credentials) []finding.Finding {
	const othersMayWrite = 0o002
	if protocol.KeyMode&othersMayWrite == 0 {
		return nil
	}
	file := protocol.KeyFile
	return one(finding.Warn(finding.TLSKeyExposed, "Give it to the agent's user, and run chmod 600 on it.",
		"key_file %s has the mode %04o, so it is open to every user of this host",
		secret.ShowPath(file.V), protocol.KeyMode).From(file.Source))
}
