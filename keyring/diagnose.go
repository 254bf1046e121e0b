package keyring

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
)

// Problem says what is wrong with a key or a keyring file, and how to fix it.
type Problem struct {
	Cause string
	Fix   string
	// Decodes is true when the text is valid base64 of the wrong length. Consul
	// overlooks that while it has a keyring file; it never overlooks bad base64.
	Decodes bool
}

func (p *Problem) Error() string { return p.Cause }

const useOrMakeKeyFix = "Use the cluster's key, or make one for a new cluster with `consul keygen`."

// UnexpandedFix is the Fix for a key that is a variable's name. A caller that knows what starts the agent can do better.
const UnexpandedFix = "Kubernetes expands $(NAME) only if the container's env defines NAME, and ${NAME} needs a shell. " +
	"Or use --gossip-key-file."

// diagnose explains why text is no key.
func diagnose(text string) *Problem {
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return diagnoseBadBase64(text)
	}
	return diagnoseWrongLength(text, raw)
}

// diagnoseWrongLength is for text that is valid base64, and decodes to raw.
func diagnoseWrongLength(text string, raw []byte) *Problem {
	problem := &Problem{
		Cause:   fmt.Sprintf("the key decodes to %d bytes; Consul needs 16, 24 or 32", len(raw)),
		Fix:     useOrMakeKeyFix,
		Decodes: true,
	}
	_, encodedTwice := decode(strings.TrimSpace(string(raw)))
	switch {
	case encodedTwice:
		problem.Fix = "It is base64 of a valid key, so it was encoded twice. Decode it once. " +
			"In Kubernetes, put it under stringData in the Secret, not data, or use --from-literal: both encode for you."
	case isHexKey(strings.TrimSpace(text)):
		problem.Fix = "It looks like hexadecimal. Give the same bytes in base64: xxd -r -p | base64."
	case len(raw) == 0:
		problem.Cause = "the key is empty"
	}
	return problem
}

func diagnoseBadBase64(text string) *Problem {
	trimmed := strings.TrimSpace(text)
	switch {
	case strings.HasPrefix(text, "\ufeff"):
		return &Problem{Cause: "the key starts with a byte order mark", Fix: "Save its file as UTF-8 without a BOM."}
	case isRaw(text):
		return &Problem{
			Cause: fmt.Sprintf("the key is %d raw bytes; Consul wants their base64 text", len(text)),
			Fix: "Store the text that `consul keygen` prints. " +
				"In Kubernetes it goes under stringData in the Secret, since data is decoded for you.",
		}
	case isVariable(strings.Trim(trimmed, `"'`)):
		return &Problem{Cause: "the key is a variable that was not expanded", Fix: UnexpandedFix}
	case strings.ContainsAny(text, "\"'`“”‘’"):
		return &Problem{Cause: "the key has literal quotes in it", Fix: "Remove the quotes: no shell took them off."}
	case strings.ContainsFunc(text, isSpaceWithinLine):
		return &Problem{
			Cause: "the key has a space or other white space in it",
			Fix:   "Remove it: Consul forgives only line ends.",
		}
	case isURLSafeKey(trimmed):
		return &Problem{
			Cause: "the key is in the URL-safe base64 alphabet",
			Fix:   "Replace - with + and _ with /, and keep the = padding.",
		}
	case isKeyButForPadding(trimmed):
		return &Problem{
			Cause: "the key's = padding is missing or wrong",
			Fix:   "Restore it: a 32-byte key ends in one =, a 16-byte key in two.",
		}
	case len(strings.Fields(text)) > 1:
		return &Problem{Cause: "the key has several lines", Fix: "Give one key and nothing else."}
	}
	return &Problem{Cause: "the key is not base64", Fix: useOrMakeKeyFix}
}

// isVariable is true for $NAME and its like, for a {{ template }}, and for Windows' %NAME%.
func isVariable(text string) bool {
	if strings.HasPrefix(text, "$") || strings.HasPrefix(text, "{{") {
		return true
	}
	return len(text) > 2 && strings.HasPrefix(text, "%") && strings.HasSuffix(text, "%")
}

// isRaw is true for a key's own bytes, with or without a line end after them.
func isRaw(text string) bool {
	hasKeySize := legalSize(len(text)) || legalSize(len(strings.TrimRight(text, "\r\n")))
	return hasKeySize && strings.ContainsFunc(text, isBinary)
}

// isBinary is true for a character that text does not have.
func isBinary(r rune) bool {
	if r == unicode.ReplacementChar { // a byte that is not UTF-8
		return true
	}
	return unicode.IsControl(r) && !unicode.IsSpace(r)
}

func isSpaceWithinLine(r rune) bool { return unicode.IsSpace(r) && r != '\r' && r != '\n' }

func isHexKey(text string) bool {
	raw, err := hex.DecodeString(text)
	return err == nil && legalSize(len(raw))
}

func isURLSafeKey(text string) bool {
	standard := strings.NewReplacer("-", "+", "_", "/").Replace(text)
	return standard != text && isKeyButForPadding(standard)
}

func isKeyButForPadding(text string) bool {
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	return err == nil && legalSize(len(raw))
}
