package diagnosis

// Step is one thing to do.
type Step struct {
	Kind Kind `json:"kind"`
	// On names the agents beside which to do it, one after the other.
	On   []string `json:"on,omitempty"`
	Text string   `json:"text"`
	// Commands are for a shell. No text from a peer is in them but addresses and UUIDs.
	Commands []string `json:"commands,omitempty"`
	// Blanks are the shell variables that Commands need, for what only that agent's own settings tell.
	Blanks []string `json:"blanks,omitempty"`
	// LosesData marks a warning about the steps that follow it.
	LosesData bool `json:"loses_data,omitempty"`

	// Setting is the key that a Configure step changes, and Value its new value if doctor can tell it.
	Setting string `json:"setting,omitempty"`
	Value   string `json:"value,omitempty"`
	// Count is how many servers an AddServers step starts.
	Count int `json:"count,omitempty"`
	// Seconds is how long a Confirm or Ask step waits.
	Seconds int      `json:"seconds,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
}

// Choice is one side whose data can be kept.
type Choice struct {
	// Keep is the value for --keep.
	Keep string `json:"keep"`
	Text string `json:"text"`
}

// Kind is what a step does. Programs go by it, since the text may change.
type Kind string

// These change nothing in the cluster.
const (
	Prepare  Kind = "prepare"
	Warning  Kind = "warning"
	Copy     Kind = "copy"
	Snapshot Kind = "snapshot"
	// Repeat has a command that is repeated until it succeeds.
	Repeat Kind = "repeat"
	// Confirm ends the fix unless doctor says the same after a wait.
	Confirm Kind = "confirm"
	// AskIfBack ends the fix if the step before it has brought a server back.
	AskIfBack Kind = "ask-if-back"
	// Ask and Choose end every fix. Both run doctor again, the latter with --keep.
	Ask    Kind = "ask"
	Choose Kind = "choose"
)

// These change settings or files, and put no log at risk.
const (
	FreeSpace Kind = "free-space"
	Configure Kind = "configure"
	Reload    Kind = "reload"
	Command   Kind = "command"
)

// These can cost a log, if they are done to a server.
const (
	MendNetwork Kind = "mend-network"
	// BringBack starts or reconnects a server, but only with its data.
	BringBack  Kind = "bring-back"
	Start      Kind = "start"
	StartEmpty Kind = "start-empty"
	AddServers Kind = "add-servers"
	// Stop and Restart may have a command, which must succeed first.
	Stop    Kind = "stop"
	Restart Kind = "restart"
	Leave   Kind = "leave"
	Join    Kind = "join"
	Empty   Kind = "empty"
	Recover Kind = "recover"
	Restore Kind = "restore"
)

func (k Kind) canCostALog() bool {
	switch k {
	case MendNetwork, BringBack, Start, StartEmpty, AddServers, Stop, Restart, Leave, Join, Empty, Recover, Restore:
		return true
	}
	return false
}

func (k Kind) stopsAnAgent() bool { return k == Stop || k == Restart || k == Leave }
