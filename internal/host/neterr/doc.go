// Package neterr tells socket errors apart on every platform. On Windows the
// syscall package's names are not the numbers that Winsock returns.
package neterr
