// Package kube turns Kubernetes objects into workloads, as the kubelet and the
// cluster's DNS would see them.
package kube
