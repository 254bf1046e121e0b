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
		before, rest, found := strings.Cut(pattern, "{")
		if strings.Contains(before, "}") {
			return nil, errBadRange
		}
		numbers := []string{""}
		if found {
			var body string
			var err error
			if body, pattern, found = strings.Cut(rest, "}"); !found {
				return nil, errBadRange
			}
			if numbers, err = expandRange(body, MaxPeers/len(names)); err != nil {
				return nil, err
			}
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+before+number)
			}
		}
		if names = longer; !found {
			return names, nil
		}
	}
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
