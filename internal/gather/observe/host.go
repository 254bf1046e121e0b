package observe

import (
	"crypto/x509"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const maxCertificateBytes = 8 << 20

// hostOf is what the agent's host tells, most of it for the commands of a fix.
func hostOf(a running.Instance) diagnosis.Local {
	return diagnosis.Local{
		DataDir:      a.Absolute(a.Config.DataDir.V),
		Program:      ownProgram(),
		Certificates: certificates(a),
		ClientEnv:    clientEnv(a.Endpoint(a.Absolute)),
	}
}

// ownProgram is how a shell finds consul-init. In a pod it is seldom on the PATH.
func ownProgram() string {
	const name = "consul-init"
	if _, err := exec.LookPath(name); err == nil {
		return name
	}
	if path, err := os.Executable(); err == nil {
		return path
	}
	return name
}

// clientEnv returns the variables with which the consul command reaches api.
func clientEnv(api consulapi.Endpoint) []string {
	variables := []string{
		"CONSUL_HTTP_ADDR=" + api.URL,
		"CONSUL_CACERT=" + api.TLS.CAFile,
		"CONSUL_CAPATH=" + api.TLS.CAPath,
		"CONSUL_CLIENT_CERT=" + api.TLS.CertFile,
		"CONSUL_CLIENT_KEY=" + api.TLS.KeyFile,
	}
	return slices.DeleteFunc(variables, func(variable string) bool { return strings.HasSuffix(variable, "=") })
}

// certificates returns one certificate for each of the agent's certificate and CA files, by path.
func certificates(a running.Instance) map[string]*x509.Certificate {
	read := func(path string) []*x509.Certificate {
		data, _ := safefile.Read(a.Path(path), maxCertificateBytes) // `check` names a file that cannot be read
		return agent.CertificatesIn(data)
	}
	byExpiry := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }

	found := map[string]*x509.Certificate{}
	for _, p := range a.Config.Protocols() {
		if chain := read(p.CertFile.V); len(chain) > 0 {
			found[a.Absolute(p.CertFile.V)] = chain[0]
		}
		// A bundle may keep an old CA beside the new, so the one that lasts longest counts.
		if cas := read(p.CAFile.V); len(cas) > 0 {
			found[a.Absolute(p.CAFile.V)] = slices.MaxFunc(cas, byExpiry)
		}
	}
	return found
}
