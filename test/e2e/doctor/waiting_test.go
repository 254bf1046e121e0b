//go:build linux

package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
)

// The key and the peers are known to consul-init alone, which has yet to write them down.
func TestDoctorBesideAServerThatWaits(t *testing.T) {
	onlySecured(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 3)
		older := servers[0]
		empty := servers[1]
		away := servers[2]
		older.Kill()
		away.ShellUntil(0, "consul kv put missed")
		empty.Kill()
		away.Kill()
		e2e.Must(d.T, os.RemoveAll(empty.DataDir))
		d.Start(empty)

		delete(older.Settings, "encrypt")
		delete(older.Settings, "retry_join")
		e2e.Must(d.T, os.RemoveAll(older.Path("data/serf")))
		d.BehindRun = true
		older.RunFlags = []string{"--gossip-key-file=" + older.WriteFile("key", d.Key), "--peer", e2e.Service}
		d.Start(older)

		for _, p := range []*e2e.Pod{empty, older} {
			report := waitDiagnosis(p, "server-waits", " waiting ", "server-0 has a log up to term",
				"and waits for "+away.Addr.String(), "is unknown")
			if strings.Contains(textOf(report), "newest") || !hasStep(report, diagnosis.Recover) {
				d.T.Errorf("beside %s, the advice is wrong", p.Name)
			}
		}

		e2e.Must(d.T, os.RemoveAll(away.DataDir))
		followFix(older, waitDiagnosis(older, "server-waits"))
		empty.ShellUntil(0, "consul kv get kept", "of-server")
	})
}

// The last write is only on the disk of a server that has left, which no election can choose.
func TestDoctorRecoversFromAServerThatHasLeft(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 3)
		servers[0].Shell("consul operator autopilot set-config -cleanup-dead-servers=false").Exits(0)
		leads := slices.IndexFunc(servers, func(p *e2e.Pod) bool { return p.Try("consul info | grep 'leader = true'") == nil })
		empty := servers[leads]
		older := servers[(leads+1)%3]
		leaver := servers[(leads+2)%3]
		older.Kill()
		leaver.ShellUntil(0, "consul kv put missed by-one")
		_ = leaver.AdminAPI().Agent().Leave() // it may end before it answers
		empty.WaitLog("command=RemoveServer")
		leaver.StopIfUp()
		empty.Kill()
		e2e.Must(d.T, os.RemoveAll(empty.DataDir))

		d.Start(leaver, older)
		d.BehindRun = true
		d.Start(empty)
		report := waitDiagnosis(leaver, "server-waits", older.Name+" could be elected without the writes of "+leaver.Name)
		followFix(leaver, report)
		older.ShellUntil(0, "consul kv get missed", "by-one")
	})
}
