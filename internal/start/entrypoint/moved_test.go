package entrypoint

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/official"
)

func TestMovedDirectoriesAreNoticed(t *testing.T) {
	for name, row := range map[string]struct{ files, args, dataDir, configDir, stops, warns string }{
		"a server's state":         {files: "data/raft/raft.db", dataDir: "new", stops: "raft state"},
		"onto a new volume":        {files: "data/raft/raft.db new/lost+found/x", dataDir: "new", stops: "raft state"},
		"a client's state":         {files: "data/node-id", dataDir: "new", warns: "CONSUL_DATA_DIR"},
		"config files":             {files: "config/tls.hcl", configDir: "new", warns: "CONSUL_CONFIG_DIR"},
		"no variable":              {files: "data/raft/raft.db config/tls.hcl"},
		"nothing to leave":         {files: "data/lost+found/x", dataDir: "new", configDir: "new"},
		"it ran there before":      {files: "data/raft/raft.db new/serf/local.snapshot", dataDir: "new"},
		"config of its own":        {files: "config/tls.hcl new/tls.hcl", configDir: "new"},
		"the flag says so":         {files: "data/raft/raft.db", dataDir: "new", args: "agent -data-dir=new"},
		"a dev agent":              {files: "data/raft/raft.db", dataDir: "new", args: "agent -dev"},
		"the variable is not used": {files: "data/raft/raft.db", dataDir: "new", args: "consul agent"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for file := range strings.FieldsSeq(row.files) {
				if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			var logged strings.Builder
			launch := official.Launch{DataDir: cmp.Or(row.dataDir, "data"), ConfigDir: cmp.Or(row.configDir, "config")}
			args := strings.Fields(cmp.Or(row.args, "agent"))
			log := hclog.New(&hclog.LoggerOptions{Output: &logged})
			err := checkMovedDirectories(args, launch, "data", "config", log)
			wrongError := err != nil && !strings.Contains(err.Error(), row.stops)
			if (err != nil) != (row.stops != "") || wrongError {
				t.Errorf("the error is %v, want %q", err, row.stops)
			}
			if (logged.Len() > 0) != (row.warns != "") || !strings.Contains(logged.String(), row.warns) {
				t.Errorf("the log is %q, want %q", &logged, row.warns)
			}
		})
	}
}
