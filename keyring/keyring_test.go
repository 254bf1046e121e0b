package keyring_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/memberlist"

	"github.com/consul-init/consul-init/keyring"
)

const (
	k16 = "3Zk9yU0hQm5vR2x8cE1hTw=="
	k32 = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func mustParse(t *testing.T, text string) keyring.Key {
	t.Helper()
	key, err := keyring.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestParseNamesTheSlip(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "empty",
		encode(k32):                       "encoded twice",
		encode(k32 + "\r\n"):              "encoded twice",
		encode(k16 + "\n"):                "encoded twice",
		encode("twelve bytes"):            "12 bytes",
		strings.Repeat("a1", 32):          "hexadecimal",
		"${KEY}":                          "not expanded",
		`"$(KEY)"`:                        "not expanded",
		"{{ .Values.key }}":               "not expanded",
		"%KEY%":                           "not expanded",
		"'" + k32 + "'":                   "quotes",
		"“" + k32 + "”":                   "quotes",
		" " + k32:                         "white space",
		k32 + "\u00a0":                    "white space",
		"\ufeff" + k32:                    "byte order mark",
		strings.TrimRight(k16, "="):       "padding",
		k32 + "=":                         "padding",
		strings.ReplaceAll(k32, "/", "_"): "URL-safe",
		k32 + "\n" + k16:                  "several lines",
		string(mustParse(t, k32).Bytes()): "32 raw bytes",
		"correct-horse-battery-staple!":   "not base64",
	} {
		_, err := keyring.Parse(text)
		problem, ok := errors.AsType[*keyring.Problem](err)
		if !ok || !strings.Contains(problem.Cause+problem.Fix, want) || problem.Fix == "" {
			t.Errorf("Parse(%q) = %v, want a problem about %q", text, err, want)
		}
	}
}

func TestParseFileForgivesHowItWasSaved(t *testing.T) {
	var littleEndian, bigEndian = "\xff\xfe", "\xfe\xff"
	for _, c := range k32 + "\r\n" {
		littleEndian += string(c) + "\x00"
		bigEndian += "\x00" + string(c)
	}
	for _, text := range []string{k32, k32 + "\r\n", "\ufeff" + k32, "\n\t " + k32 + " \n\n", k32 + "\r", littleEndian, bigEndian} {
		if key, err := keyring.ParseFile([]byte(text)); err != nil || key.Base64() != k32 {
			t.Errorf("ParseFile(%q) = %v, %v", text, key, err)
		}
	}
	// Raw bytes may begin or end with what looks like white space.
	raw := append([]byte(" "), mustParse(t, k32).Bytes()[1:]...)
	if _, err := keyring.ParseFile(raw); err == nil || !strings.Contains(err.Error(), "32 raw bytes") {
		t.Errorf("raw bytes give %v", err)
	}
}

func TestEncodedTwice(t *testing.T) {
	for text, want := range map[string]bool{
		k16:                               false,
		k32:                               false,
		encode(k16):                       true,
		encode(k32[:32]):                  true,
		encode(strings.Repeat("abcd", 8)): false,
	} {
		if got := mustParse(t, text).EncodedTwice(); got != want {
			t.Errorf("EncodedTwice(%q) = %v", text, got)
		}
	}
}

func TestFormattingHidesTheKey(t *testing.T) {
	key := mustParse(t, encode("0123456789abcdef"))
	text := fmt.Sprintf("%v %+v %#v %q %v", key, key, key, key, []keyring.Key{key})
	if strings.Contains(text, "0123") || strings.Contains(text, key.Base64()) {
		t.Errorf("the key is in %s", text)
	}
}

func TestParseRing(t *testing.T) {
	ring, err := keyring.ParseRing([]byte("[\r\n \"" + k32 + "\",\r\n \"" + k16 + "\"\r\n]\r\n"))
	if err != nil || !slices.Equal(ring, []keyring.Key{mustParse(t, k32), mustParse(t, k16)}) {
		t.Errorf("got %v, %v", ring, err)
	}
	for text, want := range map[string]string{
		"":                     "empty",
		"null":                 "no key",
		`["` + k32:             "cut short",
		`{}`:                   "not a JSON list",
		`["` + k32 + `", "x"]`: "entry 2",
	} {
		if _, err := keyring.ParseRing([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseRing(%q) = %v, want %q", text, err, want)
		}
	}
}

// The judge is what Consul does with a key: base64, then memberlist's rule.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{k16, k32 + "\n", encode(k32), "$(KEY)", "\xff\xfe\x00", `["` + k16 + `"]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		raw, err := base64.StdEncoding.DecodeString(text)
		legal := err == nil && memberlist.ValidateKey(raw) == nil
		key, err := keyring.Parse(text)
		wrongKey := legal && !bytes.Equal(key.Bytes(), raw)
		if legal != (err == nil) || wrongKey {
			t.Fatalf("Parse(%q) = %v, %v", text, key, err)
		}
		fromFile, err := keyring.ParseFile([]byte(text))
		sameKey := err == nil && fromFile == key
		if legal && !sameKey {
			t.Fatalf("ParseFile(%q) = %v, %v", text, fromFile, err)
		}
		if ring, err := keyring.ParseRing([]byte(text)); (err == nil) != (len(ring) > 0) {
			t.Fatalf("ParseRing(%q) = %v, %v", text, ring, err)
		}
	})
}

func ExampleParse() {
	_, err := keyring.Parse("$(GOSSIP_KEY)")
	fmt.Println(err)
	key, _ := keyring.Parse("AAAAAAAAAAAAAAAAAAAAAA==\n")
	fmt.Println(key)
	// Output:
	// the key is a variable that was not expanded
	// 16 bytes, fingerprint 374708ff
}
