package handover

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

var update = flag.Bool("update", false, "rewrite the decisions in the transcripts")

// A transcript has commands, each followed by the decision that it leads to:
//
//	begin GOAL WORD...             the words describe the subject and its former self
//	TIME look STATE PRESENCE WORD...
//	TIME ask SERVER...             each is NAME>LEADER, and then words after commas
//	TIME tell taken|lost
//	  -> the decision
//
// The voters are a, b and f, which is the former agent if that is a server. The subject is at n.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("there are no transcripts (%v)", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := replay(t, string(want))
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if got != string(want) {
				t.Errorf("the decisions differ. Run with -update, and read the diff. They are:\n%s", got)
			}
		})
	}
}

const decisionMark = "  -> "

func replay(t *testing.T, transcript string) string {
	p := player{t: t}
	var out strings.Builder
	for line := range strings.Lines(transcript) {
		if strings.HasPrefix(line, decisionMark) {
			continue
		}
		out.WriteString(line)
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			out.WriteString(decisionMark + describe(p.play(words)) + "\n")
		}
	}
	return out.String()
}

type player struct {
	t     *testing.T
	state State
	last  Decision
}

var (
	goalNames     = []string{Proof: "proof", Leader: "leader", Name: "name"}
	actNames      = []string{End: "end", Look: "look", Ask: "ask", Tell: "tell"}
	stateNames    = []string{gossip.Alive: "alive", gossip.Suspect: "suspect", gossip.Dead: "dead", gossip.Left: "left"}
	presenceNames = []string{
		gossip.Unknown: "unknown",
		gossip.Present: "answers",
		gossip.Absent:  "gone",
		gossip.Silent:  "silent",
	}
	outcomeNames = []string{
		Reached:      "reached",
		Alive:        "alive",
		Unproved:     "unproved",
		Needed:       "needed",
		MayHoldLocks: "may hold locks",
		NoLeader:     "no leader",
		NotTaken:     "not taken",
	}
)

func addrOf(name string) netip.AddrPort {
	if name == "" {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, name[0]}), 8301)
}

func describe(d Decision) string {
	text := actNames[d.Act]
	if d.Act == End {
		text += ": " + outcomeNames[d.Outcome]
	}
	if d.Leader.IsValid() {
		text += fmt.Sprintf(", with the leader %c", d.Leader.Addr().As4()[3])
	}
	if d.After > 0 {
		text += fmt.Sprint(", after ", d.After)
	}
	return text
}

func (p *player) index(names []string, name string) int {
	i := slices.Index(names, name)
	if i < 0 {
		p.t.Fatalf("%q is none of %q", name, names)
	}
	return i
}

func (p *player) play(words []string) Decision {
	var e Event
	if words[0] == "begin" {
		p.state = p.begin(Goal(p.index(goalNames, words[1])), words[2:])
	} else {
		e = p.event(words)
	}
	p.state, p.last = Step(p.state, e)
	return p.last
}

func (p *player) begin(goal Goal, words []string) State {
	subject := Subject{Addr: addrOf("n"), RaftAddr: addrOf("n"), KeepsID: true}
	former := Former{Member: gossip.Member{Name: "f", Addr: addrOf("f")}}
	for _, word := range words {
		switch word {
		case "client":
		case "server":
			subject.Server = true
		case "replica":
			subject.Server = true
			former.Member = former.WithTags("read_replica", "1")
		case "empty":
			subject.KeepsID = false
		case "at-its-address":
			subject.Addr = former.Addr
			subject.RaftAddr = former.Addr
		case "at-address-of-b":
			subject.RaftAddr = addrOf("b")
		case "acls":
			subject.ACLs = true
		case "runs":
			subject.Runs = true
		case "proved":
			former.Proved = true
		case "seen-by-a":
			former.SettledLeader = "a"
		default:
			former.State = gossip.State(p.index(stateNames, word))
		}
	}
	return Begin(goal, subject, former)
}

func (p *player) event(words []string) Event {
	at, err := time.ParseDuration(words[0])
	if err != nil {
		p.t.Fatal(err)
	}
	if words[1] != actNames[p.last.Act] {
		p.t.Fatalf("%q does not follow from %q", words, describe(p.last))
	}
	e := Event{At: at}
	switch p.last.Act {
	case Look:
		e.Look = p.listing(words[2:])
	case Ask:
		e.Ask = p.poll(words[2:])
	case Tell:
		e.Tell = &Telling{Taken: words[2] == "taken"}
	}
	return e
}

func (p *player) listing(words []string) *Listing {
	listing := &Listing{From: addrOf("c")}
	if p.last.Leader.IsValid() {
		listing.From = p.last.Leader
	}
	switch words[0] {
	case "fails":
		return &Listing{}
	case "unlisted":
		return listing
	}

	listing.Entry = &gossip.Member{Name: "f", Addr: addrOf("f"), State: gossip.State(p.index(stateNames, words[0]))}
	listing.Presence = gossip.Presence(p.index(presenceNames, words[1]))
	if !slices.Contains(words, "no-role") {
		*listing.Entry = listing.Entry.WithTags("role", "node")
	}
	if slices.Contains(words, "refuted") {
		listing.Entry.Incarnation++
	}
	if slices.Contains(words, "at-n") {
		listing.Entry.Addr = addrOf("n")
	}
	return listing
}

func (p *player) poll(servers []string) *Poll {
	poll := &Poll{}
	for _, text := range servers {
		words := strings.Split(text, ",")
		name, leader, _ := strings.Cut(words[0], ">")
		server := Server{
			Member:        gossip.Member{Name: name, Addr: addrOf(name)},
			Addr:          addrOf(name),
			Leader:        addrOf(leader),
			Peers:         []netip.AddrPort{addrOf("a"), addrOf("b"), addrOf("f")},
			HadLeader:     true,
			SeesNoSession: true,
		}
		for _, word := range words[1:] {
			word, number, _ := strings.Cut(word, "=")
			switch word {
			case "session":
				server.SeesNoSession = false
			case "restarted":
				server.HadLeader = false
				server.SeesNoSession = false
			case "replica":
				poll.NonVoters = append(poll.NonVoters, server.Addr)
			case "event":
				server.ByEvent = true
				server.EventTime, _ = strconv.ParseUint(number, 10, 64)
			default:
				p.t.Fatalf("%q says nothing of a server", word)
			}
		}
		poll.Servers = append(poll.Servers, server)
	}
	for i := range poll.Servers {
		poll.Servers[i].Peers = append(poll.Servers[i].Peers, poll.NonVoters...)
	}
	return poll
}
