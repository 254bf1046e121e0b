package kube

import (
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// index finds things by namespace and key. What has no namespace gets one when
// it is applied, so it may be in any.
type index[T any] map[[2]string][]T

const anyNamespace = "*"

func (x index[T]) add(namespace, key string, value T) {
	for _, k := range [][2]string{{namespace, key}, {anyNamespace, key}} {
		x[k] = append(x[k], value)
	}
}

func (x index[T]) get(namespace, key string) []T {
	if found := x[[2]string{namespace, key}]; found != nil {
		return found
	}
	if namespace == "" {
		return x[[2]string{anyNamespace, key}]
	}
	return x[[2]string{"", key}]
}

// preferSameFile prefers what is in the same file as from, then in the same directory.
// A tree often holds the same objects once for each environment.
func preferSameFile[T any](all []T, from workload.Place, at func(T) workload.Place) []T {
	if len(all) < 2 {
		return all
	}
	for _, part := range []func(string) string{filepath.Clean, filepath.Dir} {
		want := part(from.File)
		near := slices.DeleteFunc(slices.Clone(all), func(v T) bool { return part(at(v).File) != want })
		if len(near) > 0 {
			return near
		}
	}
	return all
}
