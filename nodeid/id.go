package nodeid

import (
	"cmp"
	"errors"
	"strings"

	"github.com/google/uuid"
)

// Derive returns the stable ID of a node. An empty datacenter or partition
// means Consul's default.
//
// The derivation is frozen: clusters hold these IDs.
func Derive(datacenter, partition, node string) string {
	url := "consul-init://" + cmp.Or(datacenter, "dc1") + "/" + cmp.Or(partition, "default") + "/" + node
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(strings.ToLower(url))).String()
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
