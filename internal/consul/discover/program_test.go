package discover

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/host/process"
)

func scripted(t *testing.T, script string) (Program, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "peers")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	p, err := ParseProgram(path+" token=hunter2,b $(id)", 0)
	if err != nil {
		t.Fatal(err)
	}
	return p, path
}

func TestWhatAProgramMayDo(t *testing.T) {
	const child = `sleep 600 & echo $! >"$0.child"; `
	for script, want := range map[string]string{
		`printf '10.0.0.1 10.0.0.2\r\nfd00::1\n'`:                 "[10.0.0.1 10.0.0.2 fd00::1] <nil>",
		`test "$1 $2" = 'token=hunter2,b $(id)' && echo 10.0.0.1`: "[10.0.0.1] <nil>",
		`echo "$@" >&2; echo 10.0.0.1; exit 3`:                    "failed (exit status 3)",
		`echo 10.0.0.1 "$@"`:                                      "word 2 of the program's output",
		`true`:                                                    "printed no address",
		child + `yes 10.0.0.1`:                                    "more than 64 KiB",
		child + `wait`:                                            "gave no answer in",
		child + `echo 10.0.0.1`:                                   "[10.0.0.1] <nil>",
	} {
		p, path := scripted(t, script)
		limit := time.Minute
		if strings.HasSuffix(script, "wait") {
			limit = 2 * time.Second
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		answer := WithPrograms([]Program{p}, nil)(ctx, "exec=peers")
		cancel()
		if got := fmt.Sprint(answer.Addrs, " ", answer.Err, " ", p); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s gives %s", script, got)
		}
		text, _ := os.ReadFile(path + ".child")
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		for end := time.Now().Add(10 * time.Second); err == nil && process.RunID(pid) != ""; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(end) {
				t.Fatalf("%s has left its child behind", script)
			}
		}
	}
}

func TestOneAnswerStandsForTheNextRounds(t *testing.T) {
	p, path := scripted(t, `echo >>"$0.runs"; echo 10.0.0.1`)
	lookup := WithPrograms([]Program{p}, nil)
	started := time.Now()
	for range 50 {
		if answer := lookup(t.Context(), p.Host); len(answer.Addrs) != 1 {
			t.Fatal(answer)
		}
	}
	if runs, _ := os.ReadFile(path + ".runs"); len(runs) > 1+int(time.Since(started)/programPause) {
		t.Errorf("it ran %d times", len(runs))
	}
}

func FuzzProgramOutput(f *testing.F) {
	f.Add("10.0.0.1 fd00::1\n")
	f.Add("fe80::1%eth0 0.0.0.0")
	f.Fuzz(func(t *testing.T, output string) {
		answer := readOutput(t.Context(), output, knowsAll)
		count := len(answer.Addrs) + len(answer.WithPorts)
		losesAWord := answer.Err == nil && count != len(strings.Fields(output))
		failsWithAddresses := answer.Err != nil && count > 0
		if losesAWord || failsWithAddresses {
			t.Errorf("%q gives %v", output, answer)
		}
	})
}

func knowsAll(context.Context, string) dnswait.Answer {
	return dnswait.Answer{Addrs: []netip.Addr{netip.MustParseAddr("10.0.0.9")}}
}

func TestAProgramMayPrintPortsAndQuotes(t *testing.T) {
	for output, want := range map[string]string{
		`10.0.0.1:9301 10.0.0.1:9302 10.0.0.2`: "[10.0.0.1:9301 10.0.0.1:9302 10.0.0.2:8301]",
		`"10.0.0.1" '10.0.0.2:9301'`:           "[10.0.0.1:8301 10.0.0.2:9301]",
		`[fd00::1]:9301`:                       "[[fd00::1]:9301]",
		`consul-0.example.com.:9301`:           "[10.0.0.9:9301]",
		`10.0.0.1:0`:                           "[]",
		`10.0.0.256:8301`:                      "[]",
		`hunter2.example.com`:                  "[]",
	} {
		lookup := func(ctx context.Context, _ string) dnswait.Answer { return readOutput(ctx, output, knowsAll) }
		round := dnswait.Resolve(t.Context(), lookup, []dnswait.Peer{{Host: "exec=peers", Port: 8301}}, nil)
		if got := fmt.Sprint(round.Others); got != want {
			t.Errorf("%s: want %s, got %s (%v)", output, want, got, round)
		}
	}
}
