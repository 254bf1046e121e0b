//go:build linux

package e2e

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/rig"
)

// The 32-byte key holds + and /, so that its URL-safe form differs.
const (
	k16 = "3Zk9yU0hQm5vR2x8cE1hTw=="
	k32 = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// fault is one input, what check says of it, and what plain Consul does with it.
type fault struct {
	args   []string
	files  map[string]string
	setUp  func(*node)
	check  string
	status bootstrap.Status
	says   []string
	code   string
	// dies is what Consul prints as it dies. If it is empty, Consul starts.
	dies string
}

func words(texts ...string) []string { return texts }

func hasCode(report bootstrap.Report, code string) bool {
	return slices.ContainsFunc(report.Findings, func(f bootstrap.Finding) bool { return string(f.Code) == code })
}

func runFaults(t *testing.T, faults map[string]fault) {
	t.Parallel()
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			n := newWorld(t).node("host", f.args...)
			for file, content := range f.files {
				n.write(file, content)
			}
			if f.setUp != nil {
				f.setUp(n)
			}
			before := n.files()
			report, printed := n.check()
			if !has(report, f.check, f.status, f.says...) || f.code != "" && !hasCode(report, f.code) || report.OK != (f.status != "fail") {
				t.Fatalf("want %s of %s with %q:\n%s", f.status, f.check, f.says, printed)
			}
			if strict, _ := n.check("--strict"); strict.OK != (f.status == "ok" || f.status == "skip") {
				t.Errorf("with --strict, ok is %v: %v", strict.OK, strict.Findings)
			}
			if f.status == "fail" && f.code != "consul-rejects" {
				printed += n.run().exits(78, f.check).Output()
			}
			// The agent may have other mounts than prepare has.
			if f.status == "fail" && f.code != "consul-rejects" && f.code != "file-unwritable" {
				printed += n.prepare().exits(78, f.check).Output()
			}
			if !slices.Equal(n.files(), before) {
				t.Error("something was written")
			}
			for _, secret := range words(k16[:12], k32[6:24], encode(k32)[:20], encode(k16)[:20], "hunter2") {
				if strings.Contains(printed, secret) {
					t.Errorf("a secret is shown:\n%s", printed)
				}
			}
			if f.dies == "" {
				n.plain().up()
			} else if n.w.exitCode(n.plain().logs(f.dies).Process) == 0 {
				t.Error("Consul does not fail")
			}
		})
	}
}

func TestGossipKeyFaults(t *testing.T) {
	key := func(text string, status bootstrap.Status, says, dies string) fault {
		return fault{args: words("-encrypt=" + text), check: "gossip-key", status: status, says: words(says, "-encrypt"), dies: dies}
	}
	withKeyring := func(f fault, ring string) fault {
		f.files = map[string]string{"data/serf/local.keyring": ring}
		return f
	}
	const badBase64, badSize, ring16 = "illegal base64", "key size must be", `["` + k16 + `"]`
	runFaults(t, map[string]fault{
		"16 bytes":                  key(k16, "ok", "16 bytes, fingerprint", ""),
		"24 bytes":                  key(rig.NewKey(24), "ok", "24 bytes, fingerprint", ""),
		"32 bytes and a newline":    key(k32+"\n", "ok", "32 bytes, fingerprint", ""),
		"32 bytes and CRLF":         key(k32+"\r\n", "ok", "32 bytes, fingerprint", ""),
		"12 bytes":                  key(rig.NewKey(12), "fail", "12 bytes", badSize),
		"32 encoded twice":          key(encode(k32), "fail", "encoded twice", badSize),
		"16 encoded twice":          key(encode(k16), "warn", "probably encoded twice", ""),
		"16 and newline, twice":     key(encode(k16+"\n"), "fail", "encoded twice", badSize),
		"shell variable":            key("${GOSSIP_KEY}", "fail", "not expanded", badBase64),
		"Kubernetes variable":       key("$(GOSSIP_KEY)", "fail", "not expanded", badBase64),
		"quotes":                    key(`"`+k32+`"`, "fail", "quotes", badBase64),
		"no padding":                key(strings.TrimRight(k32, "="), "fail", "padding", badBase64),
		"URL-safe":                  key(strings.NewReplacer("+", "-", "/", "_").Replace(k32), "fail", "URL-safe", badBase64),
		"a space":                   key(k32+" ", "fail", "space", badBase64),
		"empty":                     key("", "warn", "plain text", ""),
		"keyring differs":           withKeyring(key(k32, "warn", "Consul will use the keyring", ""), ring16),
		"bad size beside a keyring": withKeyring(key(encode(k32), "warn", "encoded twice", ""), ring16),
		"bad text beside a keyring": withKeyring(key("$KEY", "fail", "not expanded", badBase64), ring16),
		"bad size, and a server with no WAN keyring": withKeyring(fault{
			args: words("-server", "-encrypt="+encode(k32)), check: "gossip-key", status: "fail", dies: badSize}, ring16),
		"keyring alone":       withKeyring(fault{check: "gossip-key", status: "ok", says: words("16 bytes", "local.keyring")}, ring16),
		"keyring disabled":    withKeyring(fault{args: words("-disable-keyring-file", "-encrypt="+k32), check: "gossip-key", status: "ok", says: words("32 bytes")}, "junk"),
		"-hcl beats the flag": {args: words(`-hcl=encrypt = "`+k16+`"`, "-encrypt=junk"), check: "gossip-key", status: "ok", says: words("16 bytes", "-hcl")},
	})
}

func TestArgumentFaults(t *testing.T) {
	runFaults(t, map[string]fault{
		"join swallows the key": {args: words("-retry-join", "-encrypt="+k32), check: "arguments", status: "fail", says: words("-retry-join has no value", "swallows -encrypt")},
		"join at the end":       {args: words("-retry-join"), check: "arguments", status: "fail", says: words("no value"), dies: "needs an argument"},
		"bool with a space":     {args: words("-server", "true"), check: "arguments", status: "fail", says: words("-server=true"), dies: "extra arguments"},
		"second peer, no flag":  {args: words("-retry-join", "a", "hunter2"), check: "arguments", status: "fail", says: words("repeated"), dies: "extra arguments"},
		"flag and value as one": {args: words("-encrypt " + k32), check: "arguments", status: "fail", says: words("-flag=value"), dies: "not defined"},
		"count that is a word":  {args: words("-bootstrap-expect=three"), check: "arguments", status: "fail", says: words("whole number"), dies: "invalid value"},
		"negative port":         {args: words("--dns-port", "-1"), check: "arguments", status: "ok"},
		"missing config dir":    {args: words("-config-dir=nowhere"), check: "config", status: "fail", says: words("nowhere", "does not exist"), dies: "no such file"},
		"file that Consul skips": {
			args: words("-config-file=a.JSON"), files: map[string]string{"a.JSON": "junk"}, check: "config", status: "warn", says: words("will skip a.JSON"),
		},
		"commas":                 {args: words("-retry-join=a,b,c"), check: "peers", status: "warn", says: words("commas do not split", "Repeat the flag")},
		"URL":                    {args: words("-retry-join=http://consul:8500"), check: "peers", status: "warn", says: words("serf port", "not a URL")},
		"URL with a password":    {args: words("-retry-join=http://me:hunter2@consul"), check: "peers", status: "warn", says: words("not a URL")},
		"HTTP port":              {args: words("-retry-join=10.77.0.1:8500"), check: "peers", status: "warn", says: words("serf port")},
		"empty entry":            {args: words("-retry-join", ""), check: "peers", status: "warn", says: words("empty")},
		"name that is not there": {args: words("-retry-join=consul"), check: "peers", status: "warn", says: words("consul: NXDOMAIN")},
		// A provider that Consul does not know, so that it calls no cloud's API.
		"provider": {args: words("-retry-join=provider=none tag_key=x secret_access_key=hunter2"), check: "peers", status: "skip", says: words("not DNS")},
		"only self": {
			args: words("-server", "-bootstrap-expect=3", "-retry-join="+service), setUp: func(n *node) { n.w.publish(n) },
			check: "peers", status: "warn", says: words("only self"),
		},
		"a seed that joins its own name": {args: words("-server", "-bootstrap-expect=3", "-retry-join=host"), check: "peers", status: "ok", says: words("only self")},
	})
}

func TestNodeIDFaults(t *testing.T) {
	file := func(content string, status bootstrap.Status, says, dies string) fault {
		return fault{files: map[string]string{"data/node-id": content}, check: "node-id", status: status, says: words(says, "data/node-id"), dies: dies}
	}
	runFaults(t, map[string]fault{
		"empty":     file("", "fail", "Removing it is safe", "uuid string is wrong length"),
		"junk":      file("hunter2", "fail", "Removing it is safe", "uuid string is wrong length"),
		"BOM":       file("\ufeff"+someID, "fail", "byte order mark", "uuid string is wrong length"),
		"capitals":  file(strings.ToUpper(someID)+"\r\n", "ok", someID+" is kept", ""),
		"directory": {files: map[string]string{"data/node-id/x": ""}, check: "node-id", status: "fail", says: words("is a directory"), dies: "is a directory"},
		"a name":    {args: words("-node-id=server-0"), check: "node-id", status: "fail", says: words("must be a UUID", "-node-id"), dies: "uuid string is wrong length"},
		"configured beats a bad file": {
			args: words("-node-id=" + someID), files: map[string]string{"data/node-id": ""}, check: "node-id", status: "ok", says: words("configured"),
		},
	})
}

func TestDataDirFaults(t *testing.T) {
	const peersJSON = `[{"id": "` + someID + `", "address": "10.77.0.10:8300"}]`
	keyring := func(file, content, says, dies string) fault {
		return fault{args: words("-server"), files: map[string]string{"data/serf/" + file: content}, check: "data-dir", status: "fail", says: words(file, says, "Restore"), dies: dies}
	}
	afterACluster := func(recovery string) func(*node) {
		return func(n *node) {
			n.w.healthy(n.plain())
			n.stop()
			n.write("data/raft/peers.json", strings.ReplaceAll(recovery, someID, n.read("data/node-id")))
		}
	}
	runFaults(t, map[string]fault{
		"none":            {args: words("-data-dir="), check: "data-dir", status: "fail", says: words("required"), dies: "data_dir cannot be empty"},
		"not yet there":   {args: words("-data-dir=a/b/c"), check: "data-dir", status: "ok", says: words("will be created")},
		"a file":          {files: map[string]string{"data": ""}, check: "data-dir", status: "fail", says: words("not a directory"), dies: "not a directory"},
		"read-only":       {setUp: func(n *node) { n.mount("data", syscall.MS_RDONLY, "") }, check: "data-dir", status: "fail", says: words("read-only"), dies: "read-only file system"},
		"empty keyring":   keyring("local.keyring", "", "empty", "unexpected end of JSON"),
		"short keyring":   keyring("local.keyring", `["`+k32[:30], "cut short", "unexpected end of JSON"),
		"keyless keyring": keyring("local.keyring", `[]`, "no key", "no keys present"),
		"bad WAN keyring": keyring("remote.keyring", `["AAAA"]`, "3 bytes", "key size must be"),
		"peers.json, no state": {
			args: words("-server"), files: map[string]string{"data/raft/peers.json": peersJSON, "data/raft/peers.info": ""},
			check: "data-dir", status: "fail", says: words("no raft state"), dies: "refused to recover cluster",
		},
		"peers.json, no peers.info": {
			args: words("-server"), files: map[string]string{"data/raft/peers.json": peersJSON}, check: "data-dir", status: "warn", says: words("will delete"),
		},
		"peers.json in the old format": {
			args: words("-server", "-bootstrap"), setUp: afterACluster(`["10.77.0.10:8300"]`),
			check: "data-dir", status: "fail", says: words("peers.json is invalid"), dies: "failed to parse peers.json",
		},
		"a real recovery": {args: words("-server", "-bootstrap"), setUp: afterACluster(peersJSON), check: "data-dir", status: "ok"},
	})
}

func TestDataDirOfAnotherUser(t *testing.T) {
	needsUsers(t)
	asAgent := func(owned ...string) func(*node) {
		return func(n *node) {
			for _, name := range owned {
				must(n.w.t, os.Chown(n.path(name), 100, 1000))
			}
			n.user = &syscall.Credential{Uid: 100, Gid: 1000}
		}
	}
	runFaults(t, map[string]fault{
		"root's directory": {
			files: map[string]string{"data/lost+found/x": ""}, setUp: asAgent(),
			check: "data-dir", status: "fail", says: words("root", "uid 100", "fsGroup"), dies: "permission denied",
		},
		"root's, and closed": {
			files: map[string]string{"data/node-id": someID}, check: "data-dir", status: "fail", says: words("root", "uid 100", "0700"), dies: "permission denied",
			setUp: func(n *node) {
				must(n.w.t, os.Chmod(n.data, 0o700))
				asAgent()(n)
			},
		},
		"what root left inside": {
			files: map[string]string{"data/serf/local.snapshot": ""}, setUp: asAgent("data"),
			check: "data-dir", status: "fail", says: words("local.snapshot", "chown -R"), dies: "permission denied",
		},
	})
}

func TestDataDirInUse(t *testing.T) {
	w := newWorld(t)
	server, client := w.soleServer(), w.client("worker-1").run()
	w.healthy(server, client)

	second := w.client("worker-2", "-data-dir="+client.data)
	second.run().exits(78, "in use by a running agent")
	second.plain().logs("conflicting node ID")

	second = w.node("server-1", "-server", "-data-dir="+server.data)
	second.run().exits(78, "in use by a running agent", "raft.db")
	// Consul waits for the lock without end, and without a word.
	second.plain().logs("Starting Consul agent")
	if rig.Until(3*time.Second, func() error { _, err := second.api().NodeID(); return err }) == nil {
		t.Error("Consul started on a locked raft.db")
	}
}

// A pod that is deleted by force runs on for a moment beside its successor.
func TestAgentWaitsForItsFormerSelfToEnd(t *testing.T) {
	w := newWorld(t)
	for _, former := range []*node{w.soleServer(), w.node("web").plain().up()} {
		successor := w.bare(former.Name)
		successor.args = former.args
		successor.run().logs("let go of the data directory")
		former.Kill()
		successor.up()
	}
}

func TestAddressFaults(t *testing.T) {
	second := func(prefix string) func(*node) { return func(n *node) { must(n.w.t, n.AddAddress(prefix)) } }
	address := func(status bootstrap.Status, dies string, says []string, args ...string) fault {
		return fault{args: args, check: "address", status: status, says: says, dies: dies}
	}
	with := func(setUp func(*node), f fault) fault {
		f.setUp = setUp
		return f
	}
	const eth9 = `{{ GetInterfaceIP "eth9" }}`
	runFaults(t, map[string]fault{
		"two private addresses":       with(second("10.78.0.5/24"), address("fail", "Multiple private IPv4", words("10.77.0.10, 10.78.0.5", "-advertise"))),
		"two, and an advertise":       with(second("10.78.0.5/24"), address("ok", "", words("10.78.0.5"), "-advertise=10.78.0.5")),
		"two, and a bind":             with(second("10.78.0.5/24"), address("ok", "", words("10.78.0.5"), "-bind=10.78.0.5")),
		"a public one beside":         with(second("203.0.113.5/24"), address("ok", "", words("10.77.0.10"))),
		"advertise a NAT address":     address("ok", "", words("10.77.0.200"), "-advertise=10.77.0.200"),
		"template":                    address("ok", "", words("10.77.0.10"), `-bind={{ GetInterfaceIP "eth0" }}`),
		"bind, no such interface":     address("fail", "bind_addr cannot be empty", words("eth9", "eth0 (10.77.0.10)"), "-bind="+eth9),
		"advertise, no such one":      with(second("10.78.0.5/24"), address("fail", "Multiple private IPv4", words("eth9", "eth0 (10.77.0.10"), "-advertise="+eth9)),
		"broken template":             address("fail", "bind_addr", words("template"), "-bind={{ Nothing }}"),
		"address that the host lacks": address("fail", "cannot assign requested address", words("does not have", "10.77.0.200", "-bind"), "-bind=10.77.0.200"),
		"client address it lacks":     address("fail", "cannot assign requested address", words("-client"), "-client=10.77.0.200"),
		"host name":                   address("fail", "bind_addr", words("not an IP address"), "-bind=host"),
		"wildcard advertise":          address("fail", "Advertise address cannot be", words("wildcard"), "-advertise=0.0.0.0"),
		"serf port in use":            with(func(n *node) { n.listen(8301) }, address("fail", "address already in use", words("8301", "ports.serf_lan"))),
		"HTTP port in use":            with(func(n *node) { n.listen(8500) }, address("fail", "address already in use", words("8500", "ports.http"))),
		"server port, on a client":    with(func(n *node) { n.listen(8300) }, address("ok", "", nil)),
		"HTTP on a unix socket":       with(func(n *node) { n.listen(8500) }, address("ok", "", nil, `-hcl=addresses { http = "unix://http.sock" }`)),
		"IPv6":                        with(second("fd77::5/64"), address("ok", "", words("fd77::5"), "-bind=[::]", "-advertise=FD77::5")),
		"IPv6 in brackets":            address("fail", "invalid ip address", words("without brackets"), "-advertise=[fd77::5]"),
		"IPv6 wildcard, none public":  address("fail", "No public IPv6", words("no public IPv6"), "-bind=::"),
	})
}

// Consul ignores an advertise template that gives nothing, and advertises
// another address than the one that it was told to.
func TestEmptyAdvertiseTemplateWouldAdvertiseTheWrongAddress(t *testing.T) {
	n := newWorld(t).node("host", `-advertise={{ GetInterfaceIP "eth9" }}`)
	n.finds("address", "fail", "eth9", "eth0 (10.77.0.10)")
	if got := n.plain().up().debugConfig().AdvertiseAddrLAN; got != n.Addr.String() {
		t.Errorf("Consul advertises %s", got)
	}
}

func TestBootstrapFaults(t *testing.T) {
	runFaults(t, map[string]fault{
		"both": {
			args: words("-bootstrap", "-config-file=a.hcl"), files: map[string]string{"a.hcl": "server = true, bootstrap_expect = 3"},
			check: "bootstrap", status: "fail", says: words("(-bootstrap)", "(a.hcl)"), dies: "mutually exclusive",
		},
		"both, expecting one":   {args: words("-server", "-bootstrap", "-bootstrap-expect=1"), check: "bootstrap", status: "ok"},
		"count on a client":     {args: words("-bootstrap-expect=3"), check: "bootstrap", status: "fail", says: words("-bootstrap-expect", "server is false"), dies: "requires 'server = true'"},
		"bootstrap on a client": {args: words("-bootstrap", "-server=false"), check: "bootstrap", status: "fail", says: words("(-server)"), dies: "requires 'server = true'"},
		"even count":            {args: words("-server", "-bootstrap-expect=4"), check: "bootstrap", status: "warn", says: words("even")},
		"too few listed": {
			args:  words("-server", "-bootstrap-expect=3", "-retry-join=10.77.0.10", "-retry-join=10.77.0.1"),
			check: "bootstrap", status: "warn", says: words("there can be only 2"),
		},
	})
}
