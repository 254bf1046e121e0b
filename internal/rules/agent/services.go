package agent

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
)

// ChecksWithoutService returns the service_id of each lone check whose service the config does not define.
func (f Facts) ChecksWithoutService() agentconfig.List {
	defined := map[string]bool{}
	for _, service := range f.Config.Services {
		defined[service.ID] = true
		defined[service.SidecarID] = true
	}
	isDefined := func(id agentconfig.Value[string]) bool { return defined[id.V] }
	return slices.DeleteFunc(slices.Clone(f.Config.CheckedServices), isDefined)
}
