package observe

import (
	"context"
	"crypto/x509"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// hostOf is what the agent's host tells, most of it for the commands of a fix.
func hostOf(a running.Instance) diagnosis.Local {
	local := diagnosis.Local{DataDir: a.Absolute(a.Config.DataDir.V), Program: "consul-init", Certificates: certificates(a)}
	// In a pod the PATH seldom has it.
	if _, missing := exec.LookPath(local.Program); missing != nil {
		if path, err := os.Executable(); err == nil {
			local.Program = path
		}
	}
	api := a.Endpoint(a.Absolute)
	for _, variable := range []string{
		"CONSUL_HTTP_ADDR=" + api.URL, "CONSUL_CACERT=" + api.TLS.CAFile, "CONSUL_CAPATH=" + api.TLS.CAPath,
		"CONSUL_CLIENT_CERT=" + api.TLS.CertFile, "CONSUL_CLIENT_KEY=" + api.TLS.KeyFile,
	} {
		if !strings.HasSuffix(variable, "=") {
			local.ClientEnv = append(local.ClientEnv, variable)
		}
	}
	return local
}

// certificates takes the CA that lasts longest, since a bundle may keep an old one beside the new.
func certificates(a running.Instance) map[string]*x509.Certificate {
	found := map[string]*x509.Certificate{}
	read := func(path string) []*x509.Certificate {
		data, _ := safefile.Read(a.Path(path), 8<<20) // `check` names a file that cannot be read
		return agent.CertificatesIn(data)
	}
	for _, p := range a.Config.Protocols() {
		if chain := read(p.CertFile.V); len(chain) > 0 {
			found[a.Absolute(p.CertFile.V)] = chain[0]
		}
		if cas := read(p.CAFile.V); len(cas) > 0 {
			found[a.Absolute(p.CAFile.V)] = slices.MaxFunc(cas, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		}
	}
	return found
}

// LocalOnly is the picture from the local agent alone.
func LocalOnly(a running.Instance) diagnosis.Cluster {
	return diagnosis.Cluster{Stage: diagnosis.LocalOnly, Now: time.Now(), Local: diagnosis.Local{Certificates: certificates(a)}, Agents: []diagnosis.ObservedAgent{diagnosis.Configured(a.Local)}}
}

// Find reads the agent with the given command line, or with none the one that runs here. peers are the values of --peer.
func Find(command, peers []string) (a running.Instance, err error) {
	if a, err = running.Find(command); err == nil && len(peers) > 0 {
		a.Facts, err = onhost.WithPeers(machine.Local().Network, a.Facts, peers)
	}
	return a, err
}

// Diagnose finds the agent, looks, compares the servers' data, and judges.
func Diagnose(ctx context.Context, command, peers []string, standard finding.Standard) (diagnosis.Report, error) {
	local, err := Find(command, peers)
	if err != nil {
		return diagnosis.Report{}, err
	}
	cluster, err := Beside(ctx, local)
	if err != nil {
		return diagnosis.Report{}, err
	}
	readReplicas(ctx, local, &cluster)
	return diagnosis.Diagnose(cluster, standard), nil
}
