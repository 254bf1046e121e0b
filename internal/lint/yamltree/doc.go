// Package yamltree reads YAML and JSON into trees that know their lines. It
// refuses input past its limits first, so that walking a tree is always cheap.
package yamltree
