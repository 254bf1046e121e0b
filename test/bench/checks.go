//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/test/pki"
	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["checks"] = liveChecks }

// liveChecks measures what the tls, acl and cluster checks add to a client's
// `run` beside a healthy server.
func liveChecks(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("checks", flag.ExitOnError)
	runs := flags.Int("runs", 15, "runs of each command")
	_ = flags.Parse(args) // it exits on an error
	if *runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	secured := fmt.Sprintf(`-hcl=ca_file = "DIR/ca.pem", cert_file = "DIR/cert.pem", key_file = "DIR/key.pem"
		verify_incoming = true, verify_server_hostname = true, ports { https = 8501 }, primary_datacenter = "dc1"
		acl { enabled = true, default_policy = "deny", tokens { master = %q, agent = %[1]q } }`, uuid.NewString())
	printHeader("Cluster", "CPU without them", "CPU with them", "Time without them", "Time with them")
	return errors.Join(
		costOfChecks(tools, *runs, "Gossip key", "-hcl="),
		costOfChecks(tools, *runs, "Gossip key, mutual TLS and ACLs", secured),
	)
}

// costOfChecks prints one row. DIR in settings stands for the directory of the certificates.
func costOfChecks(tools rig.Tools, runs int, title, settings string) error {
	return withNet(func(network *rig.Net) error {
		server, err := network.AddHost("server-0")
		if err != nil {
			return err
		}
		client, err := network.AddHost("worker-1")
		if err != nil {
			return err
		}
		if err := writeCertificates(server.Dir, "CA"); err != nil {
			return err
		}
		shared := []string{
			"-client=0.0.0.0",
			rig.QuietAndQuick,
			"-encrypt=" + rig.NewKey(32),
			strings.ReplaceAll(settings, "DIR", server.Dir),
		}
		network.DNS.Serve(rig.Records(serviceName, server.Addr))
		if err := startLoneServer(tools, server, shared); err != nil {
			return err
		}

		agent := []string{"--", noConsul, "agent", "-retry-join=" + serviceName, "-data-dir=" + dataDir(client)}
		agent = append(agent, shared...)
		without := &subject{argv: slices.Concat([]string{tools.ConsulInit, "run", "--skip=tls,acl,cluster"}, agent)}
		with := &subject{argv: slices.Concat([]string{tools.ConsulInit, "run"}, agent)}
		if err := measure(client, runs, dataDir(client), without, with); err != nil {
			return err
		}
		printRow(title,
			milliseconds(median(without.cpu)), milliseconds(median(with.cpu)),
			milliseconds(median(without.wall)), milliseconds(median(with.wall)))
		return nil
	})
}

// startLoneServer waits for a line in the log, which needs no token.
func startLoneServer(tools rig.Tools, h *rig.Host, flags []string) error {
	argv := append([]string{tools.Consul, "agent", "-server", "-bootstrap", "-data-dir=" + dataDir(h)}, flags...)
	p, err := h.Start(rig.Command(argv...))
	if err != nil {
		return err
	}
	return rig.Until(time.Minute, func() error {
		if !p.Logged("Synced node info") {
			return errors.New("the server is not ready:\n" + p.Output())
		}
		return nil
	})
}

// writeCertificates writes ca.pem, and a server's cert.pem and key.pem.
func writeCertificates(dir, caName string) error {
	ca := pki.NewCA(pki.Spec{Name: caName})
	for name, content := range ca.Issue(pki.Spec{Name: "server.dc1.consul"}).Files(ca) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
