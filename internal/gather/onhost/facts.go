package onhost

import (
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// ReadFacts reads m. Its error is a fault in the request; the agent's own faults are facts.
func ReadFacts(m machine.Machine, request agent.Request) (agent.Facts, error) {
	f, err := readSettings(m, request)
	if err != nil {
		return agent.Facts{}, err
	}
	c := f.Config

	f.Network = c.Network(m.Network)
	f.Ports = readPorts(m.Network, f)
	f.Joins = readLANJoins(m.Network, f)
	f.WANJoins = readJoins(m.Network, slices.Concat(c.RetryJoinWAN, c.StartJoinWAN), c.SerfWANPort.V)

	f.OwnKey = readOwnKey(m.Files, f.Request)
	f.Disk = readDisk(m.Disk, f)
	if needsPrivateOutput(f) {
		f.Out = privateOutput(m.TempDir)
	}
	f.Out = readOutput(m.Disk, f.Out)
	if !f.Skips(agent.CheckTLS) {
		f.TLS = readTLS(m.Files, c)
	}
	f.Unwritable = findUnwritable(m.Disk, c)
	f.IntroToken = readIntroToken(m, f)
	if len(f.ChecksWithoutService()) > 0 {
		f.StoredServices = agent.FactOf(datadir.ServiceIDs(m.Disk, c.DataDir.V))
	}

	f.LacksSyslog = c.Syslog.V && f.Network.Known && !hasSyslog(m.Disk)
	notifySocket, _ := m.LookupEnv("NOTIFY_SOCKET")
	f.Notifies = notifySocket != ""
	startedPID, _ := m.LookupEnv("SYSTEMD_EXEC_PID")
	f.UnderSystemd = f.Notifies || startedPID == strconv.Itoa(os.Getpid())
	f.UID = m.UID
	f.BootID = readBootID(m.Disk)
	if !c.DisableHostNodeID.V {
		f.HostBasedID = readHostBasedID(m)
	}
	f.RandomID = uuid.NewString()
	f.Now = time.Now()
	return f, nil
}

// readSettings reads consul-init's own settings, and then the agent's flags and config files.
func readSettings(m machine.Machine, request agent.Request) (agent.Facts, error) {
	request, err := request.Normalized()
	if err != nil {
		return agent.Facts{}, err
	}
	misspelt, err := agent.MisspeltVariables(request.Variables)
	if err != nil {
		return agent.Facts{}, err
	}
	command, err := consulcli.ParseCommand(request.Command)
	if err != nil {
		return agent.Facts{}, err
	}

	flags, _ := agentconfig.ParseFlags(command.Args) // the config lists their faults
	config, out := loadConfig(m, command.Args, request.Out)
	f := agent.Facts{
		Request:     request,
		Command:     command,
		Misspelt:    misspelt,
		Config:      config,
		Out:         out,
		PassThrough: flags.AskForDev() || flags.AskForHelp(),
		AsksForHelp: flags.AskForHelp(),
	}
	if f.PassThrough {
		return f, nil
	}
	return f, refuseOutputInConfigDir(m.Files, out, config)
}

// hasSyslog looks where Go's syslog package does.
func hasSyslog(disk machine.Files) bool {
	sockets := []string{"/dev/log", "/var/run/syslog", "/var/run/log"}
	return slices.ContainsFunc(sockets, func(path string) bool { return machine.Exists(disk, path) })
}
