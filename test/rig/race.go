package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// RaceLog is a directory that collects the race detector's reports.
//
// The detector's exit code cannot be relied on: consul-init becomes Consul by
// exec, and nobody waits for the follow-up. A report in a file outlasts both.
type RaceLog struct{ dir string }

// NewRaceLog makes its directory in parent.
func NewRaceLog(parent string) (RaceLog, error) {
	dir := filepath.Join(parent, "races")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return RaceLog{}, err
	}
	// A process of any user must be able to leave a report.
	return RaceLog{dir: dir}, os.Chmod(dir, 0o777|os.ModeSticky)
}

// Options returns the value of GORACE that sends a process's reports here.
// It also drops the second for which the detector sleeps at each exit.
func (l RaceLog) Options() string {
	return fmt.Sprintf("atexit_sleep_ms=0 log_path=%q", filepath.Join(l.dir, "report"))
}

// Err returns the reports so far, or nil if there is none.
func (l RaceLog) Err() error {
	files, err := os.ReadDir(l.dir)
	for _, file := range files {
		report, readErr := os.ReadFile(filepath.Join(l.dir, file.Name()))
		err = errors.Join(err, readErr, fmt.Errorf("the race detector reports on consul-init:\n%s", report))
	}
	return err
}

// builtWithRace reports whether this program has the race detector.
func builtWithRace() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
