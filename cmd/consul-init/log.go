package main

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// level is hclog.NoLevel for a --log-level that is none.
func (c *cli) level() hclog.Level {
	// Consul's own spelling of the level.
	if strings.EqualFold(c.LogLevel, "err") {
		return hclog.Error
	}
	if level := hclog.LevelFromString(c.LogLevel); level != hclog.Off {
		return level
	}
	return hclog.NoLevel
}

func (c *cli) logFlags() []string {
	return []string{"--log-level=" + c.LogLevel, "--log-json=" + strconv.FormatBool(c.LogJSON)}
}

func (c *cli) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{
		Name:       "consul-init",
		Level:      cmp.Or(c.level(), hclog.Info),
		JSONFormat: c.LogJSON,
		Output:     secret.Scrubbing(os.Stderr),
	})
}
