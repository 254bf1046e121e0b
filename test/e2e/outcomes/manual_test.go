//go:build linux

package outcomes

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestTheReportInTheManual(t *testing.T) {
	w := e2e.NewWorld(t)
	page, err := os.ReadFile("../../../docs/troubleshooting.md")
	e2e.Must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## What ok means\n")
	_, example, _ := strings.Cut(section, "```text\n")
	example, _, _ = strings.Cut(example, "```")

	aclServer(w)
	client := w.Client("web", e2e.ACLWith(e2e.ManagementToken), "-config-file=shop.hcl")
	client.WriteFile("shop.hcl", `service { name = "shop" }`)
	client.Plain()

	indexAndVersion := regexp.MustCompile(`(?m)\d+ +\d+\.\d+\.\d+$`)
	w.UntilSlowly("doctor prints the manual's example", func() error {
		doctor := client.Tool(asManager, "doctor")
		w.ExitCode(doctor.Process)
		if indexAndVersion.ReplaceAllString(doctor.Output(), "") != indexAndVersion.ReplaceAllString(example, "") {
			return errors.New(doctor.Output())
		}
		return nil
	})
}
