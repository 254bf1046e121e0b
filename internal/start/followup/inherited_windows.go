package followup

// dropInherited has nothing to do: Windows passes on only the handles that are named.
func dropInherited() {}
