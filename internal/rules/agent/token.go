package agent

import (
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Token is the ACL token that the agent uses for itself.
type Token struct {
	agentconfig.Value[secret.Text]
	// Kind is agent or default.
	Kind      string
	Persisted bool
}

// Token picks as Consul does: an agent token before a default one, and of each
// kind a persisted one before a configured one.
func (f Facts) Token() Token {
	persisted := f.Disk.V.Tokens.V
	configured := f.Config.Tokens
	inFile := func(token secret.Text) agentconfig.Value[secret.Text] {
		return agentconfig.Value[secret.Text]{V: token, Source: datadir.TokensFile(f.Config.DataDir.V)}
	}
	candidates := []Token{
		{Kind: "agent", Value: inFile(persisted.Agent), Persisted: true},
		{Kind: "agent", Value: configured.Agent},
		{Kind: "default", Value: inFile(persisted.Default), Persisted: true},
		{Kind: "default", Value: configured.Default},
	}
	for _, token := range candidates {
		if token.V.IsSet() {
			return token
		}
	}
	return Token{}
}

// CreatesOwnToken is true of a server whose token is the one that it creates when it leads.
func (f Facts) CreatesOwnToken() bool {
	return f.Config.Server.V && f.Token().V == f.Config.Tokens.InitialManagement.V
}
