package launch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

const bitnamiConfigDir = "/opt/bitnami/consul/conf"

// bitnamiSetup does what Bitnami's image does before it starts the agent: it writes the config from variables.
// Here each variable gets a file of its own, so that a fault is reported at that variable's line.
type bitnamiSetup struct {
	env   workload.Env
	files *Files
	at    workload.Place
	// madeFrom names the variable behind each file that was written.
	madeFrom map[string]string
}

// bitnami starts the agent as Bitnami's image does.
func (t *tracer) bitnami(p process, at workload.Place) {
	b := bitnamiSetup{env: p.env, files: t.files, at: at, madeFrom: map[string]string{}}
	_, mode := b.lookUp("server", "AGENT_MODE", "SERVER_MODE")

	t.files.addImageDir(bitnamiConfigDir)
	// A mounted consul.json takes the place of the one that the image would write.
	if _, mounted := t.files.MountOf(bitnamiConfigDir + "/consul.json"); !mounted {
		b.writeSettings(mode)
	}
	b.writeGossipKey()
	if variable, text := b.lookUp("", "LOCAL_CONFIG"); text.Value != "" {
		b.write("local.json", variable, text)
	}

	p.madeFrom = b.madeFrom
	t.addAgent(p, at, b.agentArgs(mode))
}

// lookUp returns the first of the variables CONSUL_NAME that has a value, or else the first name with fallback.
func (b bitnamiSetup) lookUp(fallback string, names ...string) (variable string, value workload.Text) {
	for _, name := range names {
		if value := b.env.Vars["CONSUL_"+name]; value.Value != "" {
			return "CONSUL_" + name, value
		}
	}
	if b.env.Incomplete {
		fallback = workload.Unknown("CONSUL_"+names[0], b.at).Value
	}
	return "CONSUL_" + names[0], workload.Text{Value: fallback, At: b.at}
}

func (b bitnamiSetup) agentArgs(mode workload.Text) []workload.Text {
	args := workload.TextsAt(b.at, "-config-dir="+bitnamiConfigDir)
	if mode.IsUnknown() {
		args = append(args, workload.Text{Value: "-server=" + mode.Value, At: mode.At})
	} else if mode.Value == "server" {
		args = append(args, workload.Text{Value: "-server", At: mode.At})
	}

	_, addr := b.lookUp("", "BIND_ADDR")
	_, iface := b.lookUp("", "BIND_INTERFACE")
	if addr.Value != "" {
		args = append(args, workload.Text{Value: "-bind=" + addr.Value, At: addr.At})
	} else if iface.Value != "" {
		args = append(args, workload.Text{Value: "-bind=" + workload.Unknown("address", b.at).Value, At: iface.At})
	}
	return args
}

// writeSettings writes what the image puts in consul.json.
func (b bitnamiSetup) writeSettings(mode workload.Text) {
	b.set(`"data_dir": %q`, "/bitnami/consul", "DATA_DIR")
	b.set(`"datacenter": %q`, "dc1", "DATACENTER")
	b.set(`"domain": %q`, "consul", "DOMAIN")
	b.set(`"node_name": %q`, workload.Unknown("address", b.at).Value, "NODE_NAME")
	b.set(`"client_addr": %q`, "0.0.0.0", "CLIENT_LAN_ADDRESS")
	b.set(`"retry_join": [%q]`, "127.0.0.1", "RETRY_JOIN_ADDRESS", "RETRY_JOIN")
	b.set(`"ports": {"server": %s}`, "8300", "RPC_PORT_NUMBER")
	b.set(`"ports": {"serf_lan": %s}`, "8301", "SERF_LAN_PORT_NUMBER")
	b.set(`"ports": {"http": %s}`, "8500", "HTTP_PORT_NUMBER")
	b.set(`"ports": {"dns": %s}`, "8600", "DNS_PORT_NUMBER")
	if mode.Value != "client" {
		b.set(`"bootstrap_expect": %s`, "1", "BOOTSTRAP_EXPECT")
	}
}

// writeGossipKey writes a key that is unknown, because the image encodes the given one once more, or makes one up.
func (b bitnamiSetup) writeGossipKey() {
	variable, enabled := b.lookUp("no", "GOSSIP_ENCRYPTION")
	if enabled.IsUnknown() || slices.Contains([]string{"yes", "true", "1"}, strings.ToLower(enabled.Value)) {
		content := `{"encrypt": "` + workload.Unknown("key", b.at).Value + `"}`
		b.write("encrypt.json", variable, workload.Text{Value: content, At: enabled.At})
	}
}

// set writes one setting. In format, %q stands for the variable as a JSON string, and %s for it as it is.
func (b bitnamiSetup) set(format, fallback string, names ...string) {
	variable, text := b.lookUp(fallback, names...)
	value := []byte(text.Value)
	if strings.Contains(format, "%q") {
		value, _ = json.Marshal(text.Value) // it cannot fail for a string
	}
	content := fmt.Sprintf("{"+strings.Replace(format, "%q", "%s", 1)+"}", value)
	b.write("consul-"+variable+".json", variable, workload.Text{Value: content, At: cmp.Or(text.At, b.at)})
}

func (b bitnamiSetup) write(file, variable string, text workload.Text) {
	file = path.Join(bitnamiConfigDir, file)
	b.madeFrom[file] = variable
	b.files.write(file, text)
}
