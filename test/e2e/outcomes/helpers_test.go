//go:build linux

package outcomes

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
)

// asManager are the variables of an operator who has the management token.
var asManager = []string{"CONSUL_HTTP_TOKEN=" + e2e.ManagementToken}

// reports repeats doctor until it exits with code, and its report has all the words. It returns that report.
// There each outcome reads "NAME STATE: MESSAGE", and each finding "STATUS CODE: MESSAGE HINT".
func reports(n *e2e.Node, env []string, code int, words ...string) (text string) {
	n.T.Helper()
	n.World.UntilSlowly(fmt.Sprintf("doctor beside %s exits with %d and says %q", n.Name, code, words), func() error {
		doctor := n.Tool(env, "doctor", "--format=json")
		exitCode := n.World.ExitCode(doctor.Process)
		var report diagnosis.Report
		if err := json.NewDecoder(strings.NewReader(doctor.Output())).Decode(&report); err != nil {
			return fmt.Errorf("%w: %s", err, doctor.Output())
		}

		text = ""
		for _, o := range report.Outcomes {
			text += fmt.Sprintf("%s %s: %s\n", o.Name, o.State, o.Message)
		}
		for _, f := range report.Findings {
			text += fmt.Sprintf("%s %s: %s %s\n", f.Status, f.Code, f.Message, f.Hint)
		}
		if exitCode != code || !e2e.HoldsAll(text, words...) {
			return fmt.Errorf("exit code %d:\n%s", exitCode, text)
		}
		return nil
	})
	n.T.Log(text)
	return text
}

// aclServer starts a cluster of one that denies by default.
func aclServer(w *e2e.World) *e2e.Node {
	w.T.Helper()
	server := w.Node("server-0", "-server", "-bootstrap", e2e.ACLWith(e2e.ManagementToken))
	w.Publish(server.Plain().WaitLog("Synced node info"))
	return server
}

// tokenFor creates a token with one policy.
func tokenFor(server *e2e.Node, name, rules string) string {
	server.T.Helper()
	acl := server.API().ACL()
	options := &api.WriteOptions{Token: e2e.ManagementToken}
	policy, _, err := acl.PolicyCreate(&api.ACLPolicy{Name: name, Rules: rules}, options)
	e2e.Must(server.T, err)
	token, _, err := acl.TokenCreate(&api.ACLToken{Policies: []*api.ACLTokenPolicyLink{{ID: policy.ID}}}, options)
	e2e.Must(server.T, err)
	return token.SecretID
}

// setToken gives a running agent one of its tokens, as `consul acl set-agent-token` does.
func setToken(n *e2e.Node, kind, token string) {
	n.T.Helper()
	n.World.Until(n.Name+" takes a token", func() error {
		_, err := n.API().Raw().Write("/v1/agent/token/"+kind, api.AgentToken{Token: token}, nil,
			&api.WriteOptions{Token: e2e.ManagementToken})
		return err
	})
}

func revoke(server *e2e.Node, token string) {
	server.T.Helper()
	self, _, err := server.API().ACL().TokenReadSelf(&api.QueryOptions{Token: token})
	e2e.Must(server.T, err)
	_, err = server.API().ACL().TokenDelete(self.AccessorID, &api.WriteOptions{Token: e2e.ManagementToken})
	e2e.Must(server.T, err)
}
