// Package onhost reads the facts about one agent from its host: its flags and
// files, its ports, and its data directory. It decides nothing and writes nothing.
//
// It reads through a Machine, so lint gets the same facts from a made-up host.
package onhost
