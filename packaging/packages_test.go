package main

import "testing"

func TestPackageVersion(t *testing.T) {
	for described, want := range map[string]string{
		"v1.2.3":                  "1.2.3",
		"v1.2.3-rc1":              "1.2.3~rc1",
		"v1.2.3-4-g648bb7a-dirty": "1.2.3+4.g648bb7a+dirty",
		"648bb7a":                 "0.0.0+648bb7a",
		"devel":                   "0.0.0+devel",
	} {
		if got := packageVersion(described); got != want {
			t.Errorf("%s gives %s, want %s", described, got, want)
		}
	}
}
