package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// RunID identifies one run of a program, by its PID and start time. It differs even
// from a run that had the same PID in an earlier container. It is empty if the
// process has ended, whether or not its parent has reaped it.
func RunID(pid int) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	stat := string(data)

	// The second field is the program's name in parentheses, which may hold spaces. These indexes start after it.
	const (
		stateField     = 0
		startTimeField = 19
		zombie         = "Z"
	)
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) <= startTimeField || fields[stateField] == zombie {
		return ""
	}
	return strconv.Itoa(pid) + "@" + fields[startTimeField]
}
