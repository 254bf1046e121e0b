package main

import (
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	mit    = "Permission is hereby granted, free of charge,\n  to any person obtaining a copy"
	apache = "Licensed under the Apache License, Version 2.0"
	// This licence names the MPL, but only as the one that it turns into years later.
	business = "Business Source License 1.1\nChange License: Mozilla Public License, version 2.0"
)

func TestReadLicensing(t *testing.T) {
	for _, c := range []struct {
		name  string
		files map[string]string
		want  string
	}{
		{
			name:  "notices go with the licence",
			files: map[string]string{"License.txt": mit, "NOTICE": "x", "PATENTS": "x", "README.md": "x"},
			want:  "MIT in [License.txt NOTICE PATENTS]",
		},
		{
			name:  "two licences in one file",
			files: map[string]string{"COPYING": mit + "\n" + apache},
			want:  "Apache-2.0 AND MIT in [COPYING]",
		},
		{
			name:  "copied code has its own",
			files: map[string]string{"LICENSE": mit, "lru/LICENSE": apache, "license.go": "x", "testdata/LICENSE": "x"},
			want:  "Apache-2.0 AND MIT in [LICENSE lru/LICENSE]",
		},
		{
			name:  "no licence",
			files: map[string]string{"NOTICE": mit, "lru/LICENSE": mit},
			want:  "it has no licence file",
		},
		{
			name:  "an unknown licence",
			files: map[string]string{"LICENSE": business},
			want:  "LICENSE is no known licence",
		},
	} {
		tree := fstest.MapFS{}
		for name, text := range c.files {
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}

		terms, err := readLicensing(tree, wholeTree)

		var paths []string
		for _, file := range terms.texts {
			paths = append(paths, file.path)
		}
		got := fmt.Sprint(terms.expression(), " in ", paths)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCodeOfUnknownOriginIsRefused(t *testing.T) {
	if _, err := goComponent("go1.1"); err == nil {
		t.Error("the licence of this Go was taken for that of another")
	}
	if _, err := moduleComponent(&debug.Module{Path: "../fork", Version: "(devel)"}); err == nil {
		t.Error("a local directory was given the address of a module")
	}
}

func TestProxyAddressHasNoCapitals(t *testing.T) {
	if got := escapeCapitals("github.com/VictoriaMetrics/metrics"); got != "github.com/!victoria!metrics/metrics" {
		t.Errorf("got %s", got)
	}
}
