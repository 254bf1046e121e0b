package running

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// Uptime returns how long ago the youngest agent on this host was started. It is zero if that cannot be read.
func Uptime() time.Duration {
	var youngest time.Duration
	for _, p := range Processes() {
		age, known := p.age()
		if !known {
			continue
		}
		if youngest == 0 || age < youngest {
			youngest = age
		}
	}
	return youngest
}

func (p Process) age() (time.Duration, bool) {
	const (
		// startField counts from the field after the program's name, which may hold spaces.
		startField = 19
		tick       = 10 * time.Millisecond
	)
	stat, _ := os.ReadFile(p.path("stat"))
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	if len(fields) <= startField {
		return 0, false
	}
	started, startErr := strconv.ParseInt(fields[startField], 10, 64)

	uptime, _ := os.ReadFile("/proc/uptime")
	seconds, _, _ := strings.Cut(string(uptime), " ")
	sinceBoot, bootErr := time.ParseDuration(seconds + "s")

	age := sinceBoot - time.Duration(started)*tick
	return age, startErr == nil && bootErr == nil && age > 0
}
