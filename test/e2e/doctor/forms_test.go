//go:build linux

package doctor

import (
	"flag"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

// A broken cluster comes in two forms: plain, or secured with TLS, a gossip key and ACLs.
// To be quick, each test builds only its usual form.
var bothForms = flag.Bool("both-forms", false, "build each broken cluster both plain and secured")

func usuallyPlain(t *testing.T, play func(*e2e.Deployment)) {
	t.Parallel()
	runPlain(t, play)
	if *bothForms {
		runSecured(t, play)
	}
}

func usuallySecured(t *testing.T, play func(*e2e.Deployment)) {
	t.Parallel()
	runSecured(t, play)
	if *bothForms {
		runPlain(t, play)
	}
}

// onlySecured is for a fault of TLS.
func onlySecured(t *testing.T, play func(*e2e.Deployment)) {
	t.Parallel()
	runSecured(t, play)
}

func runPlain(t *testing.T, play func(*e2e.Deployment)) {
	t.Run("plain", func(t *testing.T) { play(e2e.NewDeployment(e2e.NewWorld(t), false)) })
}

func runSecured(t *testing.T, play func(*e2e.Deployment)) {
	t.Run("secured", func(t *testing.T) { play(e2e.NewDeployment(e2e.NewWorld(t), true)) })
}
