package agent

import (
	"cmp"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// DefaultToken is the one that the agent uses for DNS, and for whatever comes with no token.
func (f Facts) DefaultToken() Token {
	return f.tokenOfKind("default", f.Disk.V.Tokens.V.Default, f.Config.Tokens.Default)
}

// SyncTokenUses lists the tokens with which a running agent syncs its services and checks. Each token is listed once.
func (f Facts) SyncTokenUses(stored []datadir.StoredService) []TokenUse {
	var uses []TokenUse
	indexOf := map[secret.Text]int{}
	add := func(token Token, need consulapi.Permission) {
		i, listed := indexOf[token.V]
		if !listed {
			i = len(uses)
			indexOf[token.V] = i
			uses = append(uses, TokenUse{Token: token})
		}
		uses[i].Needs = append(uses[i].Needs, need)
	}
	toWrite := func(service string) consulapi.Permission {
		return consulapi.Permission{Resource: "service", Access: "write", Name: service}
	}

	byDefault := f.DefaultToken()
	registration := f.tokenOfKind("config_file_service_registration", f.Disk.V.Tokens.V.Registration, f.Config.Tokens.Registration)
	for _, service := range f.Config.Services {
		own := f.tokenOfKind("service", secret.Text{}, service.Token)
		add(cmp.Or(own, registration, byDefault), toWrite(service.Name))
	}
	for _, token := range f.Config.NodeCheckTokens {
		own := f.tokenOfKind("check", secret.Text{}, token)
		add(cmp.Or(own, registration, byDefault), f.ToRegister())
	}
	for _, service := range stored {
		own := f.tokenOfKind("service", secret.Text{}, agentconfig.Value[secret.Text]{V: service.Token, Source: service.File})
		add(cmp.Or(own, byDefault), toWrite(service.Name))
	}
	return uses
}
