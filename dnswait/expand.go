package dnswait

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// MaxPeers is the most entries that Expand returns.
const MaxPeers = 1024

const maxPatternLength = 1024

// Expand expands each {FIRST..LAST} in pattern as a shell would: consul-{0..2}
// gives three names, and a leading zero pads them all.
func Expand(pattern string) ([]string, error) {
	if len(pattern) > maxPatternLength {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", maxPatternLength)
	}

	names := []string{""}
	for {
		text, afterBrace, hasRange := strings.Cut(pattern, "{")
		if strings.Contains(text, "}") {
			return nil, errBadRange
		}
		names = combine(names, []string{text})
		if !hasRange {
			return names, nil
		}

		body, rest, closed := strings.Cut(afterBrace, "}")
		if !closed {
			return nil, errBadRange
		}
		numbers, err := expandRange(body, MaxPeers/len(names))
		if err != nil {
			return nil, err
		}
		names = combine(names, numbers)
		pattern = rest
	}
}

// combine returns each prefix with each suffix.
func combine(prefixes, suffixes []string) []string {
	all := make([]string, 0, len(prefixes)*len(suffixes))
	for _, prefix := range prefixes {
		for _, suffix := range suffixes {
			all = append(all, prefix+suffix)
		}
	}
	return all
}

var errBadRange = errors.New("a range is written {FIRST..LAST}, with whole numbers that count up")

func expandRange(body string, limit int) ([]string, error) {
	firstText, lastText, _ := strings.Cut(body, "..")
	first, firstErr := strconv.ParseUint(firstText, 10, 63)
	last, lastErr := strconv.ParseUint(lastText, 10, 63)
	if firstErr != nil || lastErr != nil || last < first {
		return nil, errBadRange
	}
	if last-first >= uint64(limit) {
		return nil, fmt.Errorf("it expands to more than the limit of %d names", MaxPeers)
	}
	width := 0
	if len(firstText) > 1 && firstText[0] == '0' {
		width = max(len(firstText), len(lastText))
	}
	var numbers []string
	for n := first; n <= last; n++ {
		numbers = append(numbers, fmt.Sprintf("%0*d", width, n))
	}
	return numbers, nil
}
