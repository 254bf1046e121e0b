//go:build linux

package checks

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestGossipKeyFaults(t *testing.T) {
	key := func(text string, status bootstrap.Status, says, dies string) fault {
		return fault{
			args:   []string{"-encrypt=" + text},
			check:  "gossip-key",
			status: status,
			says:   []string{says, "-encrypt"},
			dies:   dies,
		}
	}
	withKeyring := func(f fault, ring string) fault {
		f.files = map[string]string{"data/serf/local.keyring": ring}
		return f
	}
	const badBase64, badSize, ring16 = "illegal base64", "key size must be", `["` + e2e.Key16 + `"]`
	runFaults(t, map[string]fault{
		"16 bytes":               key(e2e.Key16, "ok", "16 bytes, fingerprint", ""),
		"24 bytes":               key(rig.NewKey(24), "ok", "24 bytes, fingerprint", ""),
		"32 bytes and a newline": key(e2e.Key32+"\n", "ok", "32 bytes, fingerprint", ""),
		"32 bytes and CRLF":      key(e2e.Key32+"\r\n", "ok", "32 bytes, fingerprint", ""),
		"12 bytes":               key(rig.NewKey(12), "fail", "12 bytes", badSize),
		"32 encoded twice":       key(encode(e2e.Key32), "fail", "encoded twice", badSize),
		"16 encoded twice":       key(encode(e2e.Key16), "warn", "probably encoded twice", ""),
		"16 and newline, twice":  key(encode(e2e.Key16+"\n"), "fail", "encoded twice", badSize),
		"shell variable":         key("${GOSSIP_KEY}", "fail", "not expanded", badBase64),
		"Kubernetes variable":    key("$(GOSSIP_KEY)", "fail", "not expanded", badBase64),
		"quotes":                 key(`"`+e2e.Key32+`"`, "fail", "quotes", badBase64),
		"no padding":             key(strings.TrimRight(e2e.Key32, "="), "fail", "padding", badBase64),
		"URL-safe": key(strings.NewReplacer("+", "-", "/", "_").Replace(e2e.Key32), "fail",
			"URL-safe", badBase64),
		"a space":                   key(e2e.Key32+" ", "fail", "space", badBase64),
		"empty":                     key("", "warn", "plain text", ""),
		"keyring differs":           withKeyring(key(e2e.Key32, "warn", "Consul will use the keyring", ""), ring16),
		"bad size beside a keyring": withKeyring(key(encode(e2e.Key32), "warn", "encoded twice", ""), ring16),
		"bad text beside a keyring": withKeyring(key("$KEY", "fail", "not expanded", badBase64), ring16),
		"bad size, and a server with no WAN keyring": withKeyring(fault{
			args:   []string{"-server", "-encrypt=" + encode(e2e.Key32)},
			check:  "gossip-key",
			status: "fail",
			dies:   badSize,
		}, ring16),
		"keyring alone": withKeyring(fault{
			check:  "gossip-key",
			status: "ok",
			says:   []string{"16 bytes", "local.keyring"},
		}, ring16),
		"keyring disabled": withKeyring(fault{
			args:   []string{"-disable-keyring-file", "-encrypt=" + e2e.Key32},
			check:  "gossip-key",
			status: "ok",
			says:   []string{"32 bytes"},
		}, "junk"),
		"-hcl beats the flag": {
			args:   []string{`-hcl=encrypt = "` + e2e.Key16 + `"`, "-encrypt=junk"},
			check:  "gossip-key",
			status: "ok",
			says:   []string{"16 bytes", "-hcl"},
		},
	})
}
