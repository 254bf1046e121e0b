package rig

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// replies is an agent's HTTP API, by path.
type replies map[string]string

func (r replies) RoundTrip(request *http.Request) (*http.Response, error) {
	body := io.NopCloser(strings.NewReader(r[request.URL.Path]))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"X-Consul-Lastcontact": {"0"}}, Body: body}, nil
}

func serverAndClient() replies {
	return replies{
		"/v1/status/leader": `"10.0.0.1:8300"`,
		"/v1/agent/members": `[{"Name": "server", "Addr": "10.0.0.1", "Status": 1, "Tags": {"id": "s", "role": "consul", "port": "8300"}},
			{"Name": "client", "Addr": "10.0.0.2", "Status":1, "Tags": {"id": "c", "role": "node"}}]`,
		"/v1/operator/raft/configuration": `{"Servers": [{"ID": "s", "Address": "10.0.0.1:8300", "Voter": true}]}`,
		"/v1/catalog/nodes": `[{"Node": "server", "ID": "s", "Address": "10.0.0.1"},
			{"Node": "client", "ID": "c", "Address": "10.0.0.2"}]`,
		"/v1/health/state/passing": `[{"Node": "server", "CheckID": "serfHealth"}, {"Node": "client", "CheckID": "serfHealth"}]`,
	}
}

// Nearly every other test relies on Healthy, so each of its clauses must be able to fail.
func TestHealthyNoticesEachFault(t *testing.T) {
	sound := NewAPI("127.0.0.1:8500", serverAndClient())
	if err := Healthy(sound, sound); err != nil {
		t.Fatal(err)
	}
	for _, fault := range []struct{ path, right, wrong, says string }{
		{"/v1/status/leader", "10.0.0.1:8300", "", "no common leader"},
		{"/v1/status/leader", "10.0.0.1", "10.0.0.9", "no common leader"},
		{"/v1/agent/members", `"Status":1`, `"Status":4`, "1 of 2 members"},
		{"/v1/agent/members", "10.0.0.2", "10.0.0.9", "lists differ"},
		{"/v1/operator/raft/configuration", "10.0.0.1", "10.0.0.9", "raft lacks server"},
		{"/v1/operator/raft/configuration", `"s"`, `"former"`, "raft lacks server"},
		{"/v1/operator/raft/configuration", "true", "false", "do not vote"},
		{"/v1/catalog/nodes", "10.0.0.2", "10.0.0.9", "catalog lacks client"},
		{"/v1/catalog/nodes", `"c"`, `"former"`, "catalog lacks client"},
		{"/v1/health/state/passing", "client", "other", "serf check of client"},
	} {
		faulty := serverAndClient()
		faulty[fault.path] = strings.Replace(faulty[fault.path], fault.right, fault.wrong, 1)
		agents := []API{sound, NewAPI("127.0.0.1:8500", faulty)}
		if err := Healthy(agents...); err == nil || !strings.Contains(err.Error(), fault.says) {
			t.Errorf("with %s in %s: got %v, want %q", fault.wrong, fault.path, err, fault.says)
		}
		if err := Joined(agents...); (err == nil) != (fault.says == "do not vote") {
			t.Errorf("with %s in %s: Joined gives %v", fault.wrong, fault.path, err)
		}
	}
}
