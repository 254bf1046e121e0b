package keyring

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// Key is a gossip key of 16, 24 or 32 bytes. Keys compare with ==.
type Key struct {
	raw secret.Text
}

// Parse accepts exactly the text that Consul accepts as a key. Its error is a
// *Problem.
func Parse(text string) (Key, error) {
	key, ok := decode(text)
	if !ok {
		return Key{}, diagnose(text)
	}
	return key, nil
}

// ParseFile is Parse for a file that holds one key. Consul never reads such a
// file, so a byte order mark and surrounding white space are forgiven.
func ParseFile(data []byte) (Key, error) {
	text := strings.TrimSpace(fileText(data))
	if key, ok := decode(text); ok {
		return key, nil
	}
	// Raw bytes are judged untrimmed, since they may begin or end with what looks like white space.
	if isRaw(string(data)) {
		return Key{}, diagnose(string(data))
	}
	return Key{}, diagnose(text)
}

// Bytes returns the secret.
func (k Key) Bytes() []byte { return []byte(k.raw.Reveal()) }

// Base64 returns the secret as Consul's encrypt setting takes it.
func (k Key) Base64() string { return base64.StdEncoding.EncodeToString(k.Bytes()) }

// String gives the key's size and a fingerprint, and is safe to log.
func (k Key) String() string {
	sum := sha256.Sum256(k.Bytes())
	return fmt.Sprintf("%d bytes, fingerprint %x", len(k.Bytes()), sum[:4])
}

// GoString keeps the secret out of %#v.
func (k Key) GoString() string { return k.String() }

// EncodedTwice reports whether the key is itself the base64 text of a key. A 16-
// or 24-byte key that was encoded twice has a legal length, and is another key.
func (k Key) EncodedTwice() bool {
	_, ok := decode(k.raw.Reveal())
	// Letters and digits alone may be meant: charts make keys of 32 such characters.
	return ok && strings.ContainsAny(k.raw.Reveal(), "+/=")
}

func decode(text string) (Key, bool) {
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil || !legalSize(len(raw)) {
		return Key{}, false
	}
	return Key{raw: secret.New(string(raw))}, true
}

func legalSize(n int) bool { return n == 16 || n == 24 || n == 32 }

// fileText decodes data as its byte order mark says, if it has one.
// Windows PowerShell writes UTF-16 for `consul keygen > key`.
func fileText(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what is not text is no key either
	return string(text)
}
