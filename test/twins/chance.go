//go:build linux

package main

// significance is how unlikely a difference must be, to be more than chance.
const significance = 0.05

// beyondChance is Fisher's exact test, one-sided. Each twin had so many plays, and was harmed in some. If the harm
// took no notice of the twin, how often would at least this many of the harmed plays be those with consul-init?
func beyondChance(wrapped, control, plays int) bool {
	harmed := wrapped + control
	var ways float64
	for ours := wrapped; ours <= min(harmed, plays); ours++ {
		ways += choose(plays, ours) * choose(plays, harmed-ours)
	}
	return ways/choose(2*plays, harmed) < significance
}

// choose is the number of ways to pick k of n.
func choose(n, k int) float64 {
	ways := 1.0
	for i := range k {
		ways *= float64(n-i) / float64(i+1)
	}
	return ways
}
