package keyring_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/keyring"
)

const first, second = "3Zk9yU0hQm5vR2x8cE1hTw==", "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="

func TestParseList(t *testing.T) {
	both := []string{first, second}
	for text, want := range map[string][]string{
		first + "\n":                                           {first},
		second[:20] + "\n" + second[20:]:                       {second},
		first + "\n" + second:                                  both,
		"\ufeff " + first + " \r\n\r\n" + second + "\r\n":      both,
		first + "\n" + second + "\n" + first:                   both,
		`["` + first + `", "` + second + `"]`:                  both,
		"[\r\n \"" + second + "\",\r\n \"" + first + "\"\r\n]": {second, first},
	} {
		keys, err := keyring.ParseList([]byte(text))
		if !slices.EqualFunc(keys, want, func(key keyring.Key, text string) bool { return key.Base64() == text }) {
			t.Errorf("%q gives %v (%v)", text, keys, err)
		}
	}
	for text, says := range map[string]string{
		"":                   "empty",
		"[]":                 "not a JSON list",
		`["` + first:         "not a JSON list",
		first + "\nAAAA":     "entry 2 of 2: the key decodes to 3 bytes",
		first + " " + second: "space",
	} {
		if _, err := keyring.ParseList([]byte(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzParseList(f *testing.F) {
	f.Add(first + "\n" + second)
	f.Add(`["` + first + `", 1]`)
	f.Fuzz(func(t *testing.T, text string) {
		keys, err := keyring.ParseList([]byte(text))
		leaksKey := err != nil && strings.Contains(err.Error(), first[:12])
		if (err == nil) == (len(keys) == 0) || leaksKey {
			t.Fatalf("%q gives %v and %v", text, keys, err)
		}
	})
}
