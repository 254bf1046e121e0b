// Package plan turns decisions into a list of actions. A dry run prints the
// list, and Apply alone carries it out: nothing else writes a file, or tells the
// cluster anything.
package plan
