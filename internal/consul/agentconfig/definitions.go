package agentconfig

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// ServiceDefinition is a service that a config file registers.
type ServiceDefinition struct {
	ID, Name string
	// Token has the definition's Source, even if the service has no token of its own.
	Token Value[secret.Text]
	// SidecarID is that of the proxy which Consul registers beside it, if any.
	SidecarID string
}

// noteDefinitions collects the services of one document, and the services that its lone checks name.
func (c *Config) noteDefinitions(root tree, source string) {
	for _, block := range slices.Concat(blocksOf(root, "service"), blocksOf(root, "services")) {
		c.Services = append(c.Services, serviceDefinition(block, source))
	}
	for _, check := range slices.Concat(blocksOf(root, "check"), blocksOf(root, "checks")) {
		if id := cmp.Or(textOf(check, "service_id"), textOf(check, "serviceid")); id != "" {
			c.CheckedServices = append(c.CheckedServices, Value[string]{V: id, Source: source})
		} else {
			c.NodeCheckTokens = append(c.NodeCheckTokens, Value[secret.Text]{V: secret.New(textOf(check, "token")), Source: source})
		}
	}
}

func serviceDefinition(block tree, source string) ServiceDefinition {
	name := textOf(block, "name")
	service := ServiceDefinition{
		ID:    cmp.Or(textOf(block, "id"), name),
		Name:  name,
		Token: Value[secret.Text]{V: secret.New(textOf(block, "token")), Source: source},
	}
	for _, connect := range blocksOf(block, "connect") {
		if len(blocksOf(connect, "sidecar_service")) > 0 {
			service.SidecarID = service.ID + "-sidecar-proxy"
		}
	}
	return service
}

// blocksOf returns the blocks under a name, whether one is given or a list.
func blocksOf(parent tree, name string) []tree {
	child, _ := childOf(parent, name)
	return blocksIn(child)
}

func blocksIn(node any) []tree {
	switch node := node.(type) {
	case tree:
		return []tree{node}
	case []tree:
		return node
	case []any:
		var blocks []tree
		for _, item := range node {
			blocks = append(blocks, blocksIn(item)...)
		}
		return blocks
	}
	return nil
}

// textOf returns nothing for a value that is no string.
func textOf(block tree, name string) string {
	var text Value[string]
	if child, found := childOf(block, name); found {
		_ = text.fromTree(child, name) // `consul validate` reports a wrong type
	}
	return text.V
}
