package workload

import (
	"math"
	"strconv"
	"time"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Set is what one Kubernetes cluster, one Compose project or the hosts would run.
type Set struct {
	Workloads []*Workload
	// Findings are about the files, and not about one container.
	Findings []finding.Finding
	// ReadSecret says that some value came from a Secret.
	ReadSecret bool
	// Names returns the set's DNS, given the workloads that run an agent.
	Names func(agents []*Workload) Resolver
}

// The values of Workload.Replicas that are no count.
const (
	OnEveryNode     = -1
	UnknownReplicas = -2
)

// ParseReplicas reads a count, which is 1 if it is left out. JSON may write 3 as 3.0.
func ParseReplicas(text string) int {
	count, err := strconv.ParseFloat(text, 64)
	switch {
	case text == "":
		return 1
	case err != nil || count != math.Trunc(count) || count < 0 || count > math.MaxInt32:
		return UnknownReplicas
	}
	return int(count)
}

// Workload is a pod template, a Compose service or a host, and how it is rolled out.
type Workload struct {
	// Subject names it in findings: "StatefulSet consul/consul-server".
	Subject string
	At      Place
	// Scope is its namespace, if it has one.
	Scope      string
	Containers []*Container

	Replicas   int
	ReplicasAt Place
	// Hostname is set if every replica gets the same one.
	Hostname Text
	// Exposed says that agents on other hosts can join it.
	Exposed bool
	Network Network
	// Profiles are its Compose profiles. If it has any, it starts only when one of them is active.
	Profiles []string
	// Ignored holds the codes and checks that its consul-init/ignore annotation names.
	Ignored []string

	// Ordered says that a replica is made only once the one before it is ready.
	Ordered   bool
	OrderedAt Place
	// RollsOnReady says that an update stops the next replica as soon as the one before it is ready.
	RollsOnReady bool
	// Grace is the time that a pod has to stop, its hooks included. It is zero if the input gives none.
	Grace time.Duration
}

// Container is a program and its surroundings.
type Container struct {
	Name string
	At   Place
	// Image is empty if it is built from a Dockerfile.
	Image Text
	// BuiltWithConsul says that its Dockerfile puts Consul in.
	BuiltWithConsul bool
	// Entrypoint replaces the image's own, unless it is nil.
	Entrypoint, Args []Text
	WorkingDir       string
	Env              Env
	Mounts           []Mount
	// NonRoot says that it is given a user other than root.
	NonRoot bool
	// MakesVolumes says that its engine honours the image's VOLUME.
	MakesVolumes bool

	// Readiness holds the probes that must pass before the pod is ready.
	Readiness []Hook
	PreStop   []Hook
	// Findings matter only if the container runs an agent.
	Findings []finding.Finding
}

// Hook is a command, or the path of an HTTP request. A TCP probe has neither.
type Hook struct {
	At      Place
	Command []Text
	Path    string
}

// Mount is a file or a directory in a container.
type Mount struct {
	Path string
	// At is where the volume is declared.
	At Place
	// Files holds its content by relative path. "." is a mount of one file.
	Files map[string]Text
	// Host is the path on this machine that holds its content.
	Host string
	// Unknown says why there may be more in it: "is on a volume".
	Unknown  string
	ReadOnly bool
	// Ephemeral names the kind of volume, if it is lost with the container.
	Ephemeral string
	// Storage is the same for mounts that are certain to show the same directory.
	Storage string
	// RootOwned says that the directory is certain to be root's.
	RootOwned bool
	// Helper names a container that adds files which are taken to be harmless.
	Helper string
}

// Resolver says whom a workload reaches under a join name.
type Resolver func(from *Workload, host string) Resolution

// maxBehindName bounds the agents that are followed behind one join name.
const maxBehindName = 32

// FirstFew returns the first of the agents behind a name. Those are enough to connect all
// who use the name, and without a bound the cost would grow with the square of the input.
func FirstFew[T any](all []T) []T { return all[:min(len(all), maxBehindName)] }

// Resolution is where a join name leads. Its zero value is a name outside the input.
type Resolution struct {
	Workloads []*Workload
	// Direct says that nothing on the way changes the port.
	Direct bool
	// Mistake says why the name will not resolve, and Fix what to do.
	Mistake, Fix string
	// ReadyOnly is the Service behind the name, if it lists only ready pods.
	ReadyOnly Text
}
