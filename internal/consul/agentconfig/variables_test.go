package agentconfig

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

func madeUp(files *machine.Memory) machine.Machine {
	return machine.MadeUp(files, nil, &machine.Unknown{Why: "is made up"})
}

func FuzzFirstVariable(f *testing.F) {
	for _, seed := range []string{"$(A)", "${a:-b}", "$A_B", "$", "$(", "${}", "a$$(b c)", "$5", "$(\xff)"} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, secret bool) {
		shown, _, _ := strings.Cut(firstVariable(text, secret), "…")
		if !strings.Contains(text, shown) || strings.Trim(shown, nameLetters+"$(){}") != "" {
			t.Errorf("%q gives %q", text, shown)
		}
	})
}

func TestNoKnownWordIsMisspelt(t *testing.T) {
	settings := tree{}
	for key := range strings.FieldsSeq(keysOf("")) {
		settings[key] = nil
	}
	if found := misspeltKeys("", settings, "a.json"); len(found) > 0 {
		t.Error(found)
	}
	// A key that is read, or that a flag stands for, must be in the vocabulary.
	var keys []string
	for _, b := range defaults().bindings() {
		keys = append(keys, b.key)
		if b.flag != "" && keyOfFlag(b.flag) != b.key {
			t.Errorf("-%s sets %s, and is exported as %s", b.flag, b.key, keyOfFlag(b.flag))
		}
	}
	for _, flag := range append(valueFlags, boolFlags...) {
		keys = append(keys, keyOfFlag(flag))
	}
	for _, key := range keys {
		dot := strings.LastIndex(key, ".")
		if known := keysOf(key[:max(dot, 0)]); key != "" && known != "" && !hasWord(known, key[dot+1:]) {
			t.Errorf("%s is not in the vocabulary", key)
		}
	}
}

func TestAnyTLSSettingCounts(t *testing.T) {
	for fragment, want := range map[string]bool{
		`server = true`: false, `verify_incoming = false`: false,
		`tls { grpc { cert_file = "a" } }`: true, `tls { https { verify_incoming = true } }`: true,
		`ports { grpc_tls = 8503 }`: true, `auto_encrypt { tls = true }`: true, `ca_path = "a"`: true,
	} {
		if got := Load(madeUp(new(machine.Memory)), []string{"-hcl=" + fragment}, nil).UsesTLS(); got != want {
			t.Errorf("%s gives %v", fragment, got)
		}
	}
}

func TestAsJSONKeepsConsulsOrder(t *testing.T) {
	files := new(machine.Memory).Add("a.json", `{"encrypt": "hunter2"}`).Add("b.hcl", `ports { http = 1 }`).Add("empty.json", "")
	args := strings.Fields("-hcl=ui=true -config-dir=/ -server -dns-port=-1 -join=a -join=b -node-meta=a.b:c:d -node=7 -future")
	export, err := Load(madeUp(files), args, nil).AsJSON(files)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, part := range export.Parts {
		got = append(got, part.Source+string(part.Data))
		if part.Data != nil && !json.Valid(part.Data) {
			t.Errorf("%s is no JSON", part.Data)
		}
	}
	const want = `/a.json /b.hcl{"ports":[{"http":1}]} ` +
		`the flags{"node_meta":{"a.b":"c:d"},"node_name":"7","ports":{"dns":-1},"server":true,"start_join":["a","b"]} -hcl{"ui":true}`
	if strings.Join(got, " ") != want || export.Hide("bad hunter2") != "bad "+secret.Redacted {
		t.Error(got, export.Hide("bad hunter2"))
	}
}
