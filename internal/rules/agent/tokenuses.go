package agent

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// TokenUse is a token, and what the agent's settings need it to allow. An unset token is the anonymous one.
type TokenUse struct {
	Token
	Needs []consulapi.Permission
}

// ToRegister is what the agent's own Token must allow.
func (f Facts) ToRegister() consulapi.Permission {
	return consulapi.Permission{Resource: "node", Access: "write", Name: f.Config.NodeName.V}
}

// OtherTokenUses lists what the agent does with tokens, apart from registering its node. Each token is listed once.
func (f Facts) OtherTokenUses() []TokenUse {
	c := f.Config
	persisted := f.Disk.V.Tokens.V
	var uses []TokenUse
	add := func(token Token, needs ...consulapi.Permission) {
		i := slices.IndexFunc(uses, func(use TokenUse) bool { return use.V == token.V })
		if i < 0 {
			uses = append(uses, TokenUse{Token: token, Needs: needs})
			return
		}
		for _, need := range needs {
			if !slices.Contains(uses[i].Needs, need) {
				uses[i].Needs = append(uses[i].Needs, need)
			}
		}
	}

	// What the default token should allow is the operator's choice, so it need only exist.
	byDefault := f.DefaultToken()
	if byDefault.V.IsSet() && byDefault.V != f.Token().V {
		add(byDefault)
	}

	registration := f.tokenOfKind("config_file_service_registration", persisted.Registration, c.Tokens.Registration)
	for _, service := range c.Services {
		own := f.tokenOfKind("service", secret.Text{}, service.Token)
		add(cmp.Or(own, registration, byDefault), consulapi.Permission{Resource: "service", Access: "write", Name: service.Name})
	}

	if c.ReplicatesACLs() {
		need := consulapi.Permission{Resource: "acl", Access: "read"}
		if c.Tokens.Replicate.V {
			need.Access = "write"
		}
		add(f.tokenOfKind("replication", persisted.Replication, c.Tokens.Replication), need)
	}
	return slices.DeleteFunc(uses, func(use TokenUse) bool { return f.createsToken(use.Token) })
}
