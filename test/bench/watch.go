//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["watch"] = watch }

// watch lets `watch` look without a pause beside a healthy client, and works out what a look costs.
func watch(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("watch", flag.ExitOnError)
	looks := flags.Int("looks", 10000, "looks to make")
	_ = flags.Parse(args) // it exits on an error

	return withThreeServers(tools, func(c threeServers) error {
		h, err := c.addClient(`-hcl=telemetry { prometheus_retention_time = "1h", disable_hostname = true }`)
		if err != nil {
			return err
		}
		client := watchedClient{tools: tools, network: c.network, host: h}
		perLook, err := client.measureLooks(*looks)
		if err != nil {
			return err
		}
		firstLook, err := client.countFirstLook()
		if err != nil {
			return err
		}

		const clients = 5000
		fmt.Printf("Requests to the servers: %.2f a look, and %d more every 10 minutes.\n", perLook, firstLook-1)
		fmt.Printf("%d clients would send %.0f a second.\n", clients, clients*(perLook/30+float64(firstLook-1)/600))
		if perLook > 1.5 {
			return errors.New("a look sends more than one request")
		}
		return nil
	})
}

type watchedClient struct {
	tools   rig.Tools
	network *rig.Net
	host    *rig.Host
}

func (c watchedClient) startWatch(interval string) (*rig.Process, error) {
	return c.host.Start(rig.Command(c.tools.ConsulInit, "watch", "--interval="+interval, "--listen=:9501", "--log-level=debug"))
}

// measureLooks prints their memory and CPU time, and returns the requests for each.
func (c watchedClient) measureLooks(looks int) (float64, error) {
	before, err := c.requestsSent()
	if err != nil {
		return 0, err
	}
	p, err := c.startWatch("1ms")
	if err != nil {
		return 0, err
	}
	if err := printResident(p, looks); err != nil {
		return 0, err
	}
	p.Signal(syscall.SIGTERM)
	<-p.Done()

	done := strings.Count(p.Output(), "looking")
	perLook := cpuTime(p) / time.Duration(done)
	fmt.Printf("\nCPU: %s a look, or %.4f%% of a core at one in 30 s.\n", milliseconds(perLook), 100*perLook.Seconds()/30)
	after, err := c.requestsSent()
	return float64(after-before) / float64(done), err
}

// countFirstLook returns the requests of a look that tries every outcome.
// It takes the least of several counts, since the agent now and then sends one of its own.
func (c watchedClient) countFirstLook() (int, error) {
	var counts []int
	for range 3 {
		before, err := c.requestsSent()
		if err != nil {
			return 0, err
		}
		p, err := c.startWatch("1h")
		if err != nil {
			return 0, err
		}
		lookErr := rig.Until(time.Minute, func() error {
			_, err := c.metric("9501/metrics", `consul_init_outcome{outcome="registered"}`)
			return err
		})
		p.Kill()

		after, err := c.requestsSent()
		if err := errors.Join(lookErr, err); err != nil {
			return 0, err
		}
		counts = append(counts, after-before)
	}
	return slices.Min(counts), nil
}

// requestsSent is the agent's own count of those that it has passed to a server.
func (c watchedClient) requestsSent() (int, error) {
	return c.metric("8500/v1/agent/metrics?format=prometheus", "consul_client_rpc")
}

func (c watchedClient) metric(portAndPath, series string) (int, error) {
	client := http.Client{Transport: &http.Transport{DialContext: c.host.Dial, DisableKeepAlives: true}}
	reply, err := client.Get("http://127.0.0.1:" + portAndPath)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return 0, err
	}

	_, rest, _ := strings.Cut(string(text), "\n"+series+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.Atoi(value)
}

// printResident prints the memory of a watch after a tenth, half and all of its looks.
func printResident(p *rig.Process, looks int) error {
	printHeader("Looks", "Resident")
	done := 0
	for _, mark := range []int{looks / 10, looks / 2, looks} {
		for done < mark {
			select {
			case <-p.Done():
				return fmt.Errorf("watch ended after %d looks:\n%.2000s", done, p.Output())
			case <-time.After(200 * time.Millisecond):
				done = strings.Count(p.Output(), "looking")
			}
		}
		kibibytes, err := procNumber(fmt.Sprintf("/proc/%d/status", p.PID()), "VmRSS:", 0)
		if err != nil {
			return err
		}
		printRow(strconv.Itoa(done), mebibytes(kibibytes<<10))
	}
	return nil
}

// procNumber reads one of the numbers after a label in a file under /proc.
func procNumber(path, label string, index int) (int64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), label)
	fields := strings.Fields(rest)
	if index >= len(fields) {
		return 0, fmt.Errorf("%s has no figure after %s", path, label)
	}
	return strconv.ParseInt(fields[index], 10, 64)
}
