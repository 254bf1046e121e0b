// Package safefile reads files without hanging and writes them without tearing.
package safefile
