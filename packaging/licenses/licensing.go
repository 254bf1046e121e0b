package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// licensing is what a source tree says about its terms.
type licensing struct {
	// ids are SPDX identifiers. All of them apply.
	ids   []string
	texts []legalText
}

type legalText struct {
	path, text string
}

// expression joins the identifiers as SPDX does.
func (l licensing) expression() string { return strings.Join(l.ids, " AND ") }

// knownLicenses are those whose duties a release meets, each with words from the body of its text.
// A module under any other stops the build, until somebody has read that licence and added it here.
var knownLicenses = []struct {
	id    string
	words string
}{
	{id: "Apache-2.0", words: "licensed under the apache license, version 2.0"},
	{id: "Apache-2.0", words: "apache license version 2.0, january 2004"},
	{id: "BSD-3-Clause", words: "be used to endorse or promote products derived from this software"},
	{id: "MIT", words: "permission is hereby granted, free of charge, to any person obtaining a copy"},
	{id: "MPL-2.0", words: "this source code form is subject to the terms of the mozilla public license, v. 2.0"},
}

var (
	licenseName = regexp.MustCompile(`(?i)^(licen[cs]e|copying)([-.].*)?$`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|copyright|patents|authors)(\.(md|txt))?$`)
)

// depth says how much of a tree is searched.
type depth int

const (
	rootOnly depth = iota
	// wholeTree also finds the licence of code that a module has copied into one of its packages.
	wholeTree
)

// readLicensing collects a tree's licences and notices, in the order of their paths.
func readLicensing(tree fs.FS, search depth) (licensing, error) {
	paths, err := findLegalFiles(tree, search)
	if err != nil {
		return licensing{}, err
	}
	// The pattern matches no path with a directory in front.
	if !slices.ContainsFunc(paths, licenseName.MatchString) {
		return licensing{}, errors.New("it has no licence file, so it may not be distributed")
	}

	var terms licensing
	for _, file := range paths {
		text, err := fs.ReadFile(tree, file)
		if err != nil {
			return licensing{}, err
		}
		terms.texts = append(terms.texts, legalText{path: file, text: string(text)})
		if !licenseName.MatchString(path.Base(file)) {
			continue
		}
		ids := identify(string(text))
		if len(ids) == 0 {
			return licensing{}, fmt.Errorf("%s is no known licence: read it, and add it to packaging/licenses/licensing.go", file)
		}
		terms.ids = append(terms.ids, ids...)
	}
	slices.Sort(terms.ids)
	terms.ids = slices.Compact(terms.ids)
	return terms, nil
}

func findLegalFiles(tree fs.FS, search depth) ([]string, error) {
	var paths []string
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == ".":
			return err
		case entry.IsDir():
			if search == rootOnly || entry.Name() == "testdata" {
				return fs.SkipDir
			}
		case path.Ext(file) == ".go": // such as license.go
		case licenseName.MatchString(entry.Name()), noticeName.MatchString(entry.Name()):
			paths = append(paths, file)
		}
		return nil
	})
	return paths, err
}

// identify returns each known licence that is in text, however its lines are broken.
func identify(text string) []string {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	var ids []string
	for _, license := range knownLicenses {
		if strings.Contains(text, license.words) {
			ids = append(ids, license.id)
		}
	}
	return ids
}
