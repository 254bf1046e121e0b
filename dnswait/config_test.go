package dnswait

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestReadConfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "resolv.conf")
	if got := readConfig(path).Nameservers; !slices.Equal(got, []string{"127.0.0.1:53", "[::1]:53"}) {
		t.Errorf("without a file the nameservers are %v", got)
	}
	text := "nameserver junk\r\nnameserver fd00::1\n" +
		"nameserver 10.0.0.2\nnameserver 10.0.0.3\nnameserver 10.0.0.4\n" +
		"search a.example. . b\noptions ndots:0 timeout:2\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config := readConfig(path)
	if !slices.Equal(config.Nameservers, []string{"[fd00::1]:53", "10.0.0.2:53", "10.0.0.3:53"}) || config.Timeout != 2*time.Second {
		t.Errorf("got %+v", config)
	}
	if got := config.candidates("X"); !slices.Equal(got, []string{"X.", "X.a.example.", "X.b."}) {
		t.Errorf("the candidates are %v", got)
	}
}

func TestChangesOfTheFileSpareWhatTheCallerReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "resolv.conf")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, own := range [][]string{nil, {"127.0.0.9:53"}, {"127.0.0.1:53"}} {
		write("nameserver 127.0.0.1\n")
		config := readConfig(path)
		if own != nil {
			config.Nameservers = own
		}
		r := NewResolver(config)
		for _, server := range []string{"127.0.0.2", "127.0.0.1", "127.0.0.3"} {
			write("nameserver " + server + "\nsearch at." + server)
			want := own
			if own == nil {
				want = []string{server + ":53"}
			}
			got, _ := r.searchFor("consul")
			rightServers := slices.Equal(got.Nameservers, want) && got.directNameserver() == want[0]
			if !rightServers || !slices.Equal(got.Search, []string{"at." + server}) {
				t.Errorf("with %v replaced, and %s in the file: %+v", own, server, got)
			}
		}
	}
}

func FuzzResolvConf(f *testing.F) {
	f.Add("nameserver ::1\nnameserver a:1\ndomain x\nsearch . a..b \\\noptions ndots:99999999999 timeout:-1 attempts: rotate", "a.b")
	f.Fuzz(func(t *testing.T, text, name string) {
		c := parseResolvConf(text)
		if n := len(c.Nameservers); n < 1 || n > mostNameservers || c.Timeout < time.Second || c.Ndots < 0 || c.Ndots > mostDots {
			t.Fatalf("got %+v", c)
		}
		if s := newSearch(newNetwork(c), name); s != nil && s.nextInTurn() == s.preferred.main {
			t.Fatal("a poll would ask one question twice")
		}
	})
}
