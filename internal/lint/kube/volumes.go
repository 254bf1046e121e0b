package kube

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func (c containerReader) readMounts() {
	for _, node := range c.node.Get("volumeMounts").Items() {
		mount := c.volume(node.Get("name"))
		mount.Path = node.Get("mountPath").String()
		mount.ReadOnly = mount.ReadOnly || node.Get("readOnly").IsTrue()
		if sub := node.Get("subPath"); sub.String() != "" {
			mount = subPath(mount, sub.String())
		} else if sub := node.Get("subPathExpr"); sub.String() != "" {
			mount = subPath(mount, expand(sub.Text(), c.out.Env).Value)
		}
		c.out.Mounts = append(c.out.Mounts, mount)
	}
}

func (c containerReader) volume(name yamltree.Node) workload.Mount {
	// A claim template beats a volume of the same name.
	for _, claim := range c.pod.Get("spec", "volumeClaimTemplates").Items() {
		if claim.Get("metadata", "name").String() == name.String() {
			return workload.Mount{At: claim.At(), Unknown: "is on a persistent volume"}
		}
	}

	volumes := c.pod.spec("volumes").Items()
	i := slices.IndexFunc(volumes, func(v yamltree.Node) bool { return v.Get("name").String() == name.String() })
	if i < 0 {
		c.report(name.At(), finding.Fail(finding.MissingReference, "Correct the name here, or add the volume.",
			"the pod has no volume %q, so Kubernetes refuses it", name.String()))
		return workload.Mount{At: name.At(), Unknown: "is on a volume that is missing"}
	}

	// A volume that names no source is an emptyDir.
	mount := workload.Mount{At: volumes[i].At(), Files: map[string]workload.Text{}, Ephemeral: "an emptyDir"}
	for kind, source := range volumes[i].Entries() {
		switch kind {
		case "name", "emptyDir":
		case "configMap", "secret":
			c.addProjectedFiles(&mount, volumes[i])
		case "projected":
			for _, part := range source.Get("sources").Items() {
				c.addProjectedFiles(&mount, part)
			}
		case "persistentVolumeClaim":
			mount.Ephemeral = ""
			mount.Unknown = "is on a volume"
			// The file is part of the name, because a tree often holds one claim's name once for each environment.
			mount.Storage = path.Join(c.pod.At().File, c.pod.namespace, source.Get("claimName").String())
		case "ephemeral":
			mount.Ephemeral = "an ephemeral volume"
			mount.Unknown = "is on a volume"
		default:
			mount.Ephemeral = ""
			mount.Unknown = "is on a volume"
		}
	}
	if mount.Ephemeral != "" {
		c.addWriters(&mount, name.String())
	}
	return mount
}

// addWriters accounts for the pod's other containers that can write to a volume.
func (c containerReader) addWriters(mount *workload.Mount, volume string) {
	for _, other := range c.pod.containers() {
		mounts := other.Get("volumeMounts").Items()
		i := slices.IndexFunc(mounts, func(mount yamltree.Node) bool {
			return mount.Get("name").String() == volume && !mount.Get("readOnly").IsTrue()
		})
		if other == c.node || i < 0 {
			continue
		}

		var command string
		for _, word := range slices.Concat(other.Get("command").Items(), other.Get("args").Items()) {
			command += " " + word.String()
		}
		// The helper of HashiCorp's chart adds a locality, a CA, or the ACL settings of a client.
		if !strings.Contains(command, "consul-k8s-control-plane ") {
			mount.Unknown = "may be written by another container"
			continue
		}
		mount.Helper = other.Get("name").String()
		mountPath := mounts[i].Get("mountPath").String()
		if strings.Contains(command, " acl-init") && path.Base(mountPath) == "aclconfig" {
			token := workload.Unknown("token", other.At())
			token.Value = `{"acl": {"enabled": true, "default_policy": "deny", "tokens": {"agent": "` + token.Value + `"}}}`
			mount.Files["acl-config.json"] = token
		}
	}
}

// addProjectedFiles adds the files of a ConfigMap or a Secret to a volume.
func (c containerReader) addProjectedFiles(mount *workload.Mount, source yamltree.Node) {
	mount.ReadOnly = true
	mount.RootOwned = true
	mount.Ephemeral = ""

	kind := "ConfigMap"
	ref := source.Get("configMap")
	if secret := source.Get("secret"); secret.Exists() {
		kind = "Secret"
		ref = secret
	}
	if !ref.Exists() {
		mount.Unknown = "is filled in by the cluster"
		return
	}

	s := c.store(kind, ref)
	items := ref.Get("items").Items()
	for _, item := range items {
		if value, found := c.value(s, item.Get("key").String(), item.At()); found {
			mount.Files[path.Clean(item.Get("path").String())] = value
		}
	}
	if len(items) > 0 {
		return
	}

	// Without a list of items, each key becomes a file.
	if s.data == nil {
		mount.Unknown = "is in " + kind + " " + s.name + ", which is not in the input"
	}
	for _, key := range slices.Sorted(maps.Keys(s.data)) {
		mount.Files[key], _ = c.value(s, key, ref.At())
	}
}

// subPath narrows a mount to one file or directory of its volume.
func subPath(mount workload.Mount, sub string) workload.Mount {
	all := mount.Files
	if (workload.Text{Value: sub}).IsUnknown() {
		all = nil
		mount.Unknown = "is under a subPath that only the cluster knows"
	}
	sub = path.Clean(sub)
	if mount.Storage != "" {
		mount.Storage += "/" + sub
	}

	mount.Files = map[string]workload.Text{}
	for name, text := range all {
		if name == sub {
			mount.Files["."] = text
			mount.Unknown = ""
		} else if rest, inside := strings.CutPrefix(name, sub+"/"); inside || sub == "." {
			mount.Files[rest] = text
		}
	}
	return mount
}
