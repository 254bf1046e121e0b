// Package doctor builds broken clusters, and heals each by the fix that consul-init doctor prints.
package doctor
