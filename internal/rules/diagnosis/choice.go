package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// isKept is true of a server that the operator has named, by its name or its address.
func (v view) isKept(a ObservedAgent) bool {
	return v.Keep != "" && slices.Contains([]string{a.Name, a.name(), a.Addr.String(), a.Addr.Addr().String()}, v.Keep)
}

func (v view) sidesNamed(sides [][]ObservedAgent) [][]ObservedAgent {
	return where(sides, func(side []ObservedAgent) bool { return slices.ContainsFunc(side, v.isKept) })
}

// chosen returns the side that the operator keeps. Two clusters may use one name, which then chooses neither.
func (v view) chosen(sides [][]ObservedAgent) ([]ObservedAgent, bool) {
	named := v.sidesNamed(sides)
	if len(named) != 1 {
		return nil, false
	}
	return named[0], true
}

func (v view) keptFirst(sides [][]ObservedAgent) [][]ObservedAgent {
	kept, chosen := v.chosen(sides)
	if !chosen {
		return sides
	}
	others := without(sides, func(side []ObservedAgent) bool { return side[0].is(kept[0]) })
	return append([][]ObservedAgent{kept}, others...)
}

// letOperatorChoose shows the sides, and stops. Nothing that doctor sees tells which data matters more.
func (v view) letOperatorChoose(
	f finding.Finding, sides [][]ObservedAgent, describe func([]ObservedAgent) string, firstSteps ...[]action,
) []Conclusion {
	choose := do(Choose, "Decide whose data to keep. Then run doctor here again, with one of these flags:")
	for _, side := range sides {
		choose.Choices = append(choose.Choices, Choice{Keep: side[0].Addr.String(), Text: describe(side)})
	}
	conclusions := conclude(f, slices.Concat(firstSteps...), choose.anywhere())

	offered := list(each(choose.Choices, func(c Choice) string { return c.Keep + " for " + c.Text }))
	switch {
	case v.Keep == "":
	case len(v.sidesNamed(sides)) > 1:
		conclusions[0].keepErr = fmt.Errorf("--keep %q fits several sides; the choices are %s", v.Keep, offered)
	default:
		conclusions[0].keepErr = fmt.Errorf("--keep %q is no server of any side; the choices are %s", v.Keep, offered)
	}
	return conclusions
}
