//go:build linux

package checks

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/e2e"
)

func TestNodeIDFaults(t *testing.T) {
	file := func(content string, status bootstrap.Status, says, dies string) fault {
		return fault{
			files:  map[string]string{"data/node-id": content},
			check:  "node-id",
			status: status,
			says:   []string{says, "data/node-id"},
			dies:   dies,
		}
	}
	runFaults(t, map[string]fault{
		"empty":    file("", "fail", "Removing it is safe", "uuid string is wrong length"),
		"junk":     file("hunter2", "fail", "Removing it is safe", "uuid string is wrong length"),
		"BOM":      file("\ufeff"+e2e.SomeID, "fail", "byte order mark", "uuid string is wrong length"),
		"capitals": file(strings.ToUpper(e2e.SomeID)+"\r\n", "ok", e2e.SomeID+" is kept", ""),
		"directory": {
			files:  map[string]string{"data/node-id/x": ""},
			check:  "node-id",
			status: "fail",
			says:   []string{"is a directory"},
			dies:   "is a directory",
		},
		"a name": {
			args:   []string{"-node-id=server-0"},
			check:  "node-id",
			status: "fail",
			says:   []string{"must be a UUID", "-node-id"},
			dies:   "uuid string is wrong length",
		},
		"configured beats a bad file": {
			args:   []string{"-node-id=" + e2e.SomeID},
			files:  map[string]string{"data/node-id": ""},
			check:  "node-id",
			status: "ok",
			says:   []string{"configured"},
		},
	})
}
