package onhost

import (
	"cmp"
	"crypto/sha512"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// readBootID returns nothing on a system that has none.
func readBootID(disk machine.Files) string {
	return firstLine(disk, "/proc/sys/kernel/random/boot_id")
}

// readHostBasedID returns the node ID that Consul makes on Linux with disable_host_node_id = false.
// It returns nothing on another system.
func readHostBasedID(m machine.Machine) string {
	// Consul lets a variable move each of these directories.
	read := func(variable, dir, name string) string {
		moved, _ := m.LookupEnv(variable)
		return firstLine(m.Disk, path.Join(cmp.Or(moved, dir), name))
	}
	hostID := cmp.Or(
		read("HOST_SYS", "/sys", "class/dmi/id/product_uuid"),
		machineIDAsUUID(read("HOST_ETC", "/etc", "machine-id")),
		read("HOST_PROC", "/proc", "sys/kernel/random/boot_id"),
	)
	if hostID == "" {
		return ""
	}
	hash := sha512.Sum512([]byte(strings.ToLower(hostID)))
	return uuid.UUID(hash[:16]).String()
}

// machineIDAsUUID returns nothing for a file that has no ID yet, as in an image.
func machineIDAsUUID(machineID string) string {
	id, err := uuid.Parse(machineID)
	if err != nil || len(machineID) != 32 {
		return ""
	}
	return id.String()
}

func firstLine(disk machine.Files, file string) string {
	// A file in /sys reports the size of a memory page.
	const limit = 1 << 20
	data, _ := disk.ReadFile(file, limit) // Consul too passes over what it cannot read
	line, _, _ := strings.Cut(string(data), "\n")
	return line
}
