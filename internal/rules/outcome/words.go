package outcome

import (
	"fmt"
	"strings"
)

// few writes "a, b, c and 4 more". The words may come from peers, so each is cut short.
func few(words []string) string {
	const most = 3
	var shown []string
	for _, word := range words[:min(len(words), most)] {
		shown = append(shown, fmt.Sprintf("%.128s", word))
	}
	if len(words) > most {
		shown = append(shown, fmt.Sprint(len(words)-most, " more"))
	}

	last := len(shown) - 1
	if last < 1 {
		return strings.Join(shown, "")
	}
	return strings.Join(shown[:last], ", ") + " and " + shown[last]
}
