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
	p := packager{nfpm, stage, packageVersion(version), cmp.Or(os.Getenv("MAINTAINER"), "The consul-init authors <nobody@consul-init.invalid>")}
	program := filepath.Join(stage, "consul-init")
	err := os.WriteFile(program, native, 0o755)
	must := func(data []byte, failure error) []byte {
		err = errors.Join(err, failure)
		return data
	}
	printed := func(args ...string) []byte { return must(exec.Command(program, args...).Output()) }
	dropIn := must(os.ReadFile("deploy/systemd/consul-init.conf"))
	for name, data := range map[string][]byte{
		"consul-init.1.gz": must(compress(printed("man"))),
		"bash":             printed("completion", "bash"),
		"fish":             printed("completion", "fish"),
		// zsh runs this file at the first Tab, which it must answer too.
		"zsh":              fmt.Appendf(nil, "#compdef consul-init\n%s_bash_complete -o default -F _consul_init\n", printed("completion", "zsh")),
		"consul-init.conf": bytes.ReplaceAll(dropIn, []byte("/usr/local/bin/"), []byte("/usr/bin/")),
		"changelog.gz":     must(compress(must(os.ReadFile("CHANGELOG.md")))),
		"changelog.Debian.gz": must(compress(fmt.Appendf(nil, "consul-init (%s-1) unstable; urgency=medium\n\n  * The changes are listed in changelog.gz.\n\n -- %s  %s\n",
			p.version, p.maintainer, fixedTime.Format(time.RFC1123Z)))),
	} {
		path := filepath.Join(stage, name)
		// The package takes the file's mode, which must not depend on the umask.
		err = errors.Join(err, os.WriteFile(path, data, 0o644), os.Chmod(path, 0o644))
	}
	return p, err
}

// pack takes the format from target's extension.
func (p packager) pack(binary []byte, goarch, target string) error {
	if err := os.WriteFile(filepath.Join(p.stage, "consul-init"), binary, 0o755); err != nil {
		return err
	}
	cmd := exec.Command(p.nfpm, "package", "--config", "packaging/nfpm.yaml", "--target", target)
	cmd.Env = append(os.Environ(), "STAGE="+p.stage, "GOARCH="+goarch, "PACKAGE_VERSION="+p.version, "MAINTAINER="+p.maintainer,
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
