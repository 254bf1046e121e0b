package compose

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
)

func (p *project) mounts(s service) (mounts []workload.Mount) {
	if from := s.last("volumes_from"); from.Exists() {
		mounts = append(mounts, workload.Mount{
			Path:    "/consul",
			At:      from.At(),
			Unknown: "may be on another container's volume",
		})
	}
	for _, node := range s.items("tmpfs") {
		target, _, _ := strings.Cut(p.text(node).Value, ":")
		mounts = append(mounts, workload.Mount{Path: target, At: node.At(), Ephemeral: "a tmpfs"})
	}
	for _, node := range s.items("volumes") {
		mounts = append(mounts, p.volume(node))
	}
	for _, node := range s.items("configs") {
		mounts = append(mounts, p.file("configs", "/", node))
	}
	for _, node := range s.items("secrets") {
		mounts = append(mounts, p.file("secrets", "/run/secrets", node))
	}
	return mounts
}

func (p *project) volume(node yamltree.Node) workload.Mount {
	source := p.text(node.Get("source")).Value
	mount := workload.Mount{
		Path:     p.text(node.Get("target")).Value,
		At:       node.At(),
		ReadOnly: node.Get("read_only").IsTrue(),
	}
	if !node.IsMap() {
		// Compose is usually run in the project's directory, so $PWD is taken to be that.
		short := node.Text()
		short.Value = strings.NewReplacer("${PWD}", ".", "$PWD", ".").Replace(short.Value)
		source, mount.Path, mount.ReadOnly = splitVolume(p.vars.interpolate(short).Value)
	}

	if source != "" && !machine.HasPlaceholder(source) {
		mount.Storage = path.Join(source, p.text(node.Get("volume", "subpath")).Value)
		if strings.HasPrefix(source, ".") {
			mount.Storage = "./" + filepath.ToSlash(relativeToFile(node, source))
		}
	}

	kind := node.Get("type").String()
	isBind := kind == "bind" || strings.HasPrefix(source, ".")
	host := relativeToFile(node, source)
	switch {
	case kind == "tmpfs":
		mount.Ephemeral = "a tmpfs"
	case source == "":
		mount.Ephemeral = "an anonymous volume"
	case isBind && exists(host):
		mount.Host = host
	default:
		mount.Unknown = "is on a volume, or on the host"
	}
	return mount
}

// splitVolume reads [SOURCE:]TARGET[:OPTIONS], where SOURCE may start with a drive letter.
func splitVolume(text string) (source, target string, readOnly bool) {
	parts := strings.Split(text, ":")
	if last := parts[len(parts)-1]; len(parts) > 2 && !strings.HasPrefix(last, "/") {
		readOnly = slices.Contains(strings.Split(last, ","), "ro")
		parts = parts[:len(parts)-1]
	}
	return strings.Join(parts[:len(parts)-1], ":"), parts[len(parts)-1], readOnly
}

// file mounts one of the top-level configs or secrets.
func (p *project) file(kind, dir string, node yamltree.Node) workload.Mount {
	name := node.String() + node.Get("source").String()
	mount := workload.Mount{Path: cmp.Or(p.text(node.Get("target")).Value, name), At: node.At(), ReadOnly: true}
	if !path.IsAbs(mount.Path) {
		mount.Path = path.Join(dir, mount.Path)
	}

	declared := p.declared[kind+"/"+name]
	content, found := readFile(p.hostPath(declared.Get("file")))
	if inline := declared.Get("content"); inline.Exists() {
		content = p.text(inline)
		found = true
	} else if variable := declared.Get("environment"); variable.Exists() {
		content, found = p.vars(variable.String())
		content.At = cmp.Or(content.At, variable.At())
	}
	if kind == "secrets" && found {
		p.ReadSecret = true
		found = !p.hideSecrets
	}
	if !found {
		content = workload.Unknown(kind+"/"+name, node.At())
	}
	mount.Files = map[string]workload.Text{".": content}
	return mount
}
