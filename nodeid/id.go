package nodeid

import (
	"cmp"
	"errors"
	"strings"

	"github.com/google/uuid"
)

// Derive returns the ID of a node name, as ModeDerive gives it. An empty
// datacenter or partition means Consul's default.
//
// The derivation is frozen: clusters hold these IDs.
func Derive(datacenter, partition, node string) string {
	url := "consul-init://" + cmp.Or(datacenter, "dc1") + "/" + cmp.Or(partition, "default") + "/" + node
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(strings.ToLower(url))).String()
}

// Derived returns the ID that the agent's mode derives for it. Except with
// ModeDerive it holds the address and the boot, which no two live agents share.
func (a Agent) Derived() string {
	if a.Mode == ModeDerive {
		return Derive(a.Datacenter, a.Partition, a.Name)
	}
	return Derive(a.Datacenter, a.Partition, a.Name+"/"+a.Addr.String()+"/"+a.BootID)
}

// Parse accepts the one UUID form that Consul accepts, in either letter case,
// and returns it in lower case.
func Parse(text string) (string, error) {
	id, err := uuid.Parse(text)
	if err != nil || len(text) != 36 {
		return "", errors.New("not a UUID")
	}
	return id.String(), nil
}
