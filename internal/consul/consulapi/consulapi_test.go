package consulapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const token = "3f2c1d0e-secret"

func serve(t *testing.T, handler http.HandlerFunc) netip.AddrPort {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return netip.MustParseAddrPort(server.Listener.Addr().String())
}

func peerAt(t *testing.T, addr netip.AddrPort, token string) *Client {
	t.Setenv("CONSUL_HTTP_TOKEN", token)
	client, err := Local(Endpoint{URL: "http://" + addr.String()})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func echo(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%q", strings.TrimSpace(r.URL.RequestURI()+" "+r.Header.Get("X-Consul-Token")))
}

func wantEcho(t *testing.T, client *Client, want string) {
	t.Helper()
	var got string
	if err := client.get(t.Context(), "/v1/x", &got, stale); err != nil || got != want {
		t.Errorf("the agent saw %q (%v), want %q", got, err, want)
	}
}

func TestWhenTheTokenIsSent(t *testing.T) {
	addr := serve(t, echo)
	client := peerAt(t, addr, token)
	wantEcho(t, client, "/v1/x?stale= "+token)
	if got, err := client.Leader(t.Context()); got != "/v1/status/leader" {
		t.Errorf("asked for the leader, the agent saw %q (%v)", got, err)
	}
	secure := httptest.NewTLSServer(http.HandlerFunc(echo))
	defer secure.Close()
	anonymous, anonymousErr := Endpoint{URL: "http://" + addr.String()}.Anonymous()
	unverified, unverifiedErr := Local(Endpoint{URL: secure.URL, Unverifiable: true})
	untrusted, untrustedErr := Local(Endpoint{URL: secure.URL})
	if err := errors.Join(anonymousErr, unverifiedErr, untrustedErr); err != nil {
		t.Fatal(err)
	}
	wantEcho(t, anonymous, "/v1/x?stale=")
	wantEcho(t, unverified, "/v1/x?stale=")
	if _, err := untrusted.Leader(t.Context()); !says(err, "no CA") {
		t.Errorf("a certificate of no known CA gives %v", err)
	}
}

func TestLocalFollowsConsulsVariables(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() { _ = http.Serve(listener, http.HandlerFunc(echo)) }()
	t.Setenv("CONSUL_HTTP_TOKEN", token)
	t.Setenv("CONSUL_PARTITION", "p")
	prefixes := map[string]string{
		"unix://" + socket: "",
		fmt.Sprintf("http://%v/proxy", serve(t, echo)): "/proxy",
	}
	for address, prefix := range prefixes {
		t.Setenv("CONSUL_HTTP_ADDR", address)
		client, err := Local(Endpoint{URL: "http://127.0.0.1:1"})
		if err != nil {
			t.Fatal(err)
		}
		wantEcho(t, client, prefix+"/v1/x?partition=p&stale= "+token)
	}
}

func TestBadRepliesAreShortErrorsWithoutTheToken(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP status 403 (no <redacted> FAIL)": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no "+token+"\n\x1bFAIL", http.StatusForbidden)
		},
		"HTTP status 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://"+elsewhere.String(), http.StatusTemporaryRedirect)
		},
		"not Consul's": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>", token) },
		"longer than 4 MB": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(bytes.Repeat([]byte(" "), 2*maxBodySize))
		},
	} {
		err := peerAt(t, serve(t, handler), token).get(t.Context(), "/", new(string), stale)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryCallEndsWithItsContext(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	addr := netip.MustParseAddrPort(silent.Addr().String())
	for name, call := range map[string]func(context.Context) error{
		"HTTP": peerAt(t, addr, "").Leave,
		"status": func(ctx context.Context) error {
			_, err := RPC{}.Status(ctx, addr)
			return err
		},
		"handshake": func(ctx context.Context) error {
			_, err := RPC{TLS: &TLS{ServerName: "x"}}.ShakeHands(ctx, addr)
			return err
		},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if err := call(ctx); !errors.Is(err, ErrNoAnswer) {
			t.Errorf("%s: got %v", name, err)
		}
		cancel()
	}
}

func FuzzStatusReply(f *testing.F) {
	const header = "\x83\xa5Error\xa0\xa3Seq\x00\xadServiceMethod\xa1m"
	f.Add([]byte(header + "\x91\xad10.0.0.1:8300"))
	f.Add([]byte(header + "\xdd\xff\xff\xff\xff"))
	f.Add([]byte(header + "\x81\xa9LastIndex\x07"))
	f.Add([]byte(header + "\x82\xa7Entries\x91\x83\xa3Key\xa1k\xabModifyIndex\x07\xa5Value\xc0\xa5Index\x07"))
	f.Add([]byte(header + "\x91\x82\xa2ID\xa1a\xa7Address\xad10.0.0.1:8300"))
	f.Add([]byte("\x81\xdb\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, reply []byte) {
		var status ServerStatus
		open := func() *session {
			return newSession(struct {
				io.Reader
				io.Writer
			}{bytes.NewReader(reply), io.Discard})
		}
		readers := []resultReader{status.readLeader, status.readPeers, status.readStats, new(KVPrint).read, RaftIDs{}.read}
		for _, read := range readers {
			_ = open().call("m", read)
		}
		for _, peer := range status.Peers {
			if !peer.IsValid() || peer.Addr().Zone() != "" {
				t.Errorf("%q is no plain address", peer)
			}
		}
	})
}
