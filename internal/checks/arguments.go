package checks

import (
	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/finding"
)

func arguments(l agent.Local) []finding.Finding {
	return finding.OrElse(failures(finding.BadArgument, l.Config.ArgumentProblems), finding.OK("every flag has its value"))
}
