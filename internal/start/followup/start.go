package followup

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Start leaves the follow-up behind for the agent that this process is about to become.
func Start(s agent.Start) error {
	first, err := spawn(s.Request.FollowUpCommand, newJob(s))
	if err != nil {
		return err
	}
	return first.Wait()
}

// detach starts a second process and lets the first end. Consul reaps no child
// that it did not start, so the follow-up must not be one.
func detach(j job) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dropInherited()
	j.Detached = true
	_, err = spawn(slices.Concat([]string{self}, os.Args[1:]), j)
	return err
}

func spawn(command []string, j job) (*exec.Cmd, error) {
	data, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(command[0], command[1:]...)
	// Under the entrypoint's name the binary would take its arguments for Consul's.
	cmd.Args[0] = "consul-init"
	cmd.Stderr = os.Stderr
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	_, err = pipe.Write(data)
	return cmd, err
}
