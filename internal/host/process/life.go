package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Life tells one run of a program from every other, even from one that had the
// same PID in an earlier container. It is empty if the process has ended, even if
// its parent has not reaped it.
func Life(pid int) string {
	// The start time is the 22nd field, and the second may hold spaces.
	const startTime = 19
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	if len(fields) <= startTime || fields[0] == "Z" {
		return ""
	}
	return strconv.Itoa(pid) + "@" + fields[startTime]
}
