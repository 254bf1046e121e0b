package process

// User is whom a process runs as.
type User struct {
	UID int
	// GIDs starts with the primary group.
	GIDs []int
	// BindsLowPorts is CAP_NET_BIND_SERVICE, the one capability that an agent has use for.
	BindsLowPorts bool
}
