// Package discover turns join entries into addresses, as Consul will.
package discover
