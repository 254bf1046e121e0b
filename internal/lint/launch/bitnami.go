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

// bitnami starts the agent as Bitnami's image does, which writes its config from
// variables. Each gets a file of its own here, so that a fault has that variable's line.
func (t *tracer) bitnami(p process, at workload.Place) {
	lookUp := func(fallback string, names ...string) (string, workload.Text) {
		for _, name := range names {
			if value := p.env.Vars["CONSUL_"+name]; value.Value != "" {
				return "CONSUL_" + name, value
			}
		}
		if p.env.Open {
			fallback = workload.Unknown("CONSUL_"+names[0], at).Value
		}
		return "CONSUL_" + names[0], workload.Text{Value: fallback, At: at}
	}
	p.madeFrom = map[string]string{}
	write := func(file, variable string, text workload.Text) {
		file = path.Join(bitnamiConfigDir, file)
		p.madeFrom[file] = variable
		t.files.write(file, text)
	}
	set := func(format, fallback string, names ...string) {
		variable, text := lookUp(fallback, names...)
		value := []byte(text.Value)
		if strings.Contains(format, "%q") {
			value, _ = json.Marshal(text.Value) // a string always can be
		}
		content := fmt.Sprintf("{"+strings.Replace(format, "%q", "%s", 1)+"}", value)
		write("consul-"+variable+".json", variable, workload.Text{Value: content, At: cmp.Or(text.At, at)})
	}
	args := workload.Words(at, "-config-dir="+bitnamiConfigDir)
	_, mode := lookUp("server", "AGENT_MODE", "SERVER_MODE")
	if mode.IsUnknown() {
		args = append(args, workload.Text{Value: "-server=" + mode.Value, At: mode.At})
	} else if mode.Value == "server" {
		args = append(args, workload.Text{Value: "-server", At: mode.At})
	}
	if _, addr := lookUp("", "BIND_ADDR"); addr.Value != "" {
		args = append(args, workload.Text{Value: "-bind=" + addr.Value, At: addr.At})
	} else if _, iface := lookUp("", "BIND_INTERFACE"); iface.Value != "" {
		args = append(args, workload.Text{Value: "-bind=" + workload.Unknown("address", at).Value, At: iface.At})
	}
	t.files.addImageDir(bitnamiConfigDir)
	// A mounted consul.json takes the place of the one that the image would write.
	if _, mounted := t.files.MountOf(bitnamiConfigDir + "/consul.json"); !mounted {
		set(`"data_dir": %q`, "/bitnami/consul", "DATA_DIR")
		set(`"datacenter": %q`, "dc1", "DATACENTER")
		set(`"domain": %q`, "consul", "DOMAIN")
		set(`"node_name": %q`, workload.Unknown("address", at).Value, "NODE_NAME")
		set(`"client_addr": %q`, "0.0.0.0", "CLIENT_LAN_ADDRESS")
		set(`"retry_join": [%q]`, "127.0.0.1", "RETRY_JOIN_ADDRESS", "RETRY_JOIN")
		set(`"ports": {"server": %s}`, "8300", "RPC_PORT_NUMBER")
		set(`"ports": {"serf_lan": %s}`, "8301", "SERF_LAN_PORT_NUMBER")
		set(`"ports": {"http": %s}`, "8500", "HTTP_PORT_NUMBER")
		set(`"ports": {"dns": %s}`, "8600", "DNS_PORT_NUMBER")
		if mode.Value != "client" {
			set(`"bootstrap_expect": %s`, "1", "BOOTSTRAP_EXPECT")
		}
	}
	// The image encodes the key once more, or makes one up.
	if variable, on := lookUp("no", "GOSSIP_ENCRYPTION"); on.IsUnknown() || slices.Contains([]string{"yes", "true", "1"}, strings.ToLower(on.Value)) {
		write("encrypt.json", variable, workload.Text{Value: `{"encrypt": "` + workload.Unknown("key", at).Value + `"}`, At: on.At})
	}
	if variable, text := lookUp("", "LOCAL_CONFIG"); text.Value != "" {
		write("local.json", variable, text)
	}
	t.addAgent(p, at, args)
}
