package onhost

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

const introTokenVariable = "CONSUL_INTRO_TOKEN"

// readIntroToken follows Consul's order: the variable, the setting, the file.
func readIntroToken(m machine.Machine, f agent.Facts) *agent.IntroToken {
	c := f.Config
	if !c.AutoConfig.V || f.Skips(agent.CheckACL) {
		return nil
	}
	if f.Disk.Known() && machine.Exists(m.Disk, datadir.AutoConfigFile(c.DataDir.V)) {
		return nil
	}

	if text, _ := m.LookupEnv(introTokenVariable); text != "" {
		return describeJWT(text, introTokenVariable)
	}
	if c.IntroToken.V.IsSet() {
		return describeJWT(c.IntroToken.V.Reveal(), c.IntroToken.Source)
	}
	if c.IntroTokenFile.V == "" {
		return nil // `consul validate` refuses that
	}

	source := secret.ShowPath(c.IntroTokenFile.V)
	data, err := m.Files.ReadFile(c.IntroTokenFile.V, maxSmallFile)
	switch {
	case c.IntroTokenFile.Unknown || errors.Is(err, safefile.ErrNotRegular):
		return &agent.IntroToken{Source: source, Err: &machine.Unknown{Why: "is left for Consul to read"}}
	case err != nil:
		return &agent.IntroToken{Source: source, Err: bareError(err)}
	}
	return describeJWT(string(data), source)
}

func describeJWT(text, source string) *agent.IntroToken {
	token := &agent.IntroToken{Source: source}
	switch {
	case machine.HasPlaceholder(text):
		token.Err = &machine.Unknown{Why: "is known only where the agent runs"}
	case strings.TrimSpace(text) == "":
		token.Err = errors.New("it is empty")
	default:
		token.Expires, token.Err = expiryOf(text)
	}
	return token
}

// expiryOf reads the claim exp. It does not verify the signature, and its error never quotes the JWT.
func expiryOf(jwt string) (time.Time, error) {
	errMalformed := errors.New("it is not a JWT")
	parts := strings.Split(strings.TrimSpace(jwt), ".")
	if len(parts) != 3 {
		return time.Time{}, errMalformed
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil {
		return time.Time{}, errMalformed
	}

	var claims struct {
		Expires float64 `json:"exp"`
	}
	if err := json.Unmarshal(payload, &claims); err != nil {
		return time.Time{}, errMalformed
	}
	if claims.Expires == 0 {
		return time.Time{}, nil
	}
	return time.Unix(int64(claims.Expires), 0), nil
}
