package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// packager makes debs and rpms with nfpm, from files that it has put in stage.
type packager struct {
	nfpm, stage, version, maintainer string
}

// newPackager stages what all packages share. native is a binary that runs here.
func newPackager(nfpm, stage, version string, native []byte) (packager, error) {
	p := packager{
		nfpm:       nfpm,
		stage:      stage,
		version:    packageVersion(version),
		maintainer: cmp.Or(os.Getenv("MAINTAINER"), "The consul-init authors <nobody@consul-init.invalid>"),
	}
	program := filepath.Join(stage, "consul-init")
	if err := os.WriteFile(program, native, 0o755); err != nil {
		return packager{}, err
	}
	return p, errors.Join(
		p.stageManPage(program),
		p.stageCompletions(program),
		p.stageDropIn(),
		p.stageChangelogs(),
		p.stageCopyright(),
	)
}

func (p packager) stageManPage(program string) error {
	page, err := exec.Command(program, "man").Output()
	if err != nil {
		return err
	}
	return p.stageCompressed("consul-init.1.gz", page)
}

func (p packager) stageCompletions(program string) error {
	for _, shell := range []string{"bash", "fish", "zsh"} {
		script, err := exec.Command(program, "completion", shell).Output()
		if err != nil {
			return err
		}
		if shell == "zsh" {
			// zsh runs this file at the first Tab, which it must answer too.
			script = fmt.Appendf(nil, "#compdef consul-init\n%s_bash_complete -o default -F _consul_init\n", script)
		}
		if err := p.stageFile(shell, script); err != nil {
			return err
		}
	}
	return nil
}

// stageDropIn points systemd's drop-in at the place where a package puts the binary.
func (p packager) stageDropIn() error {
	dropIn, err := os.ReadFile("deploy/systemd/consul-init.conf")
	if err != nil {
		return err
	}
	return p.stageFile("consul-init.conf", bytes.ReplaceAll(dropIn, []byte("/usr/local/bin/"), []byte("/usr/bin/")))
}

const debianChangelog = `consul-init (%s-1) unstable; urgency=medium

  * The changes are listed in changelog.gz.

 -- %s  %s
`

func (p packager) stageChangelogs() error {
	changes, err := os.ReadFile("CHANGELOG.md")
	if err != nil {
		return err
	}
	if err := p.stageCompressed("changelog.gz", changes); err != nil {
		return err
	}
	debian := fmt.Appendf(nil, debianChangelog, p.version, p.maintainer, fixedTime.Format(time.RFC1123Z))
	return p.stageCompressed("changelog.Debian.gz", debian)
}

const otherCopyrights = `
The binary also holds software of others. Their licences and notices, and the
place of their source, are in /usr/share/licenses/consul-init/THIRD-PARTY-NOTICES.txt.
`

// stageCopyright writes the file in which Debian's users look for the terms.
func (p packager) stageCopyright() error {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	return p.stageFile("copyright", append(license, otherCopyrights...))
}

func (p packager) stageCompressed(name string, data []byte) error {
	compressed, err := compress(data)
	if err != nil {
		return err
	}
	return p.stageFile(name, compressed)
}

func (p packager) stageFile(name string, data []byte) error {
	path := filepath.Join(p.stage, name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		return err
	}
	// The package takes the file's mode, which must not depend on the umask.
	return os.Chmod(path, 0o644)
}

// pack takes the format from target's extension.
func (p packager) pack(b build, goarch, target string) error {
	if err := os.WriteFile(filepath.Join(p.stage, "consul-init"), b.binary, 0o755); err != nil {
		return err
	}
	for _, license := range b.licenses {
		if err := p.stageFile(license.name, license.data); err != nil {
			return err
		}
	}

	cmd := exec.Command(p.nfpm, "package", "--config", "packaging/nfpm.yaml", "--target", target)
	cmd.Env = append(os.Environ(),
		"STAGE="+p.stage,
		"GOARCH="+goarch,
		"PACKAGE_VERSION="+p.version,
		"MAINTAINER="+p.maintainer,
		fmt.Sprint("SOURCE_DATE_EPOCH=", fixedTime.Unix()))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("making %s: %w\n%s", target, err, out)
	}
	return nil
}

// packageVersion turns what `git describe` prints into a version that dpkg and rpm sort rightly:
// a release candidate before its release, and later commits after it.
func packageVersion(version string) string {
	version = strings.TrimPrefix(version, "v")
	if !regexp.MustCompile(`^\d+\.\d`).MatchString(version) {
		version = "0.0.0+" + version
	}
	version = regexp.MustCompile(`-(\d+)-g`).ReplaceAllString(version, "+$1.g")
	return strings.NewReplacer("-dirty", "+dirty", "-", "~").Replace(version)
}

func compress(data []byte) ([]byte, error) {
	var packed bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	_, err = compressor.Write(data)
	err = errors.Join(err, compressor.Close())
	return packed.Bytes(), err
}
