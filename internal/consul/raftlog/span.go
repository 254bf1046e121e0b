package raftlog

import (
	"errors"
	"io"
)

// maxRead ends the search in a file that is damaged, or that changes under the reader.
// Only headers count towards it, and those of a million entries fit.
const maxRead = 512 << 20

var (
	errUnreadable = errors.New("it is damaged, or in an unknown format")
	errTooLong    = errors.New("it has too many entries to search")
)

// source is a file that counts what is read from it.
type source struct {
	data      io.ReaderAt
	bytesRead int64
}

// span is a part of a file. It is read only as far as it is needed, since one entry can take megabytes.
type span struct {
	file     *source
	at, size int64
	// loaded is the start of the span, as far as that has been read.
	loaded []byte
}

// part fails if the part does not lie within s.
func (s span) part(from, size int64) (span, error) {
	if from < 0 || size < 0 || from+size > s.size {
		return span{}, errUnreadable
	}
	part := span{file: s.file, at: s.at + from, size: size}
	if loaded := int64(len(s.loaded)); from < loaded {
		part.loaded = s.loaded[from:min(from+size, loaded)]
	}
	return part, nil
}

// load returns the span with at least its first size bytes in memory, or all of a shorter one.
func (s span) load(size int64) (span, error) {
	size = min(size, s.size)
	if int64(len(s.loaded)) >= size {
		return s, nil
	}
	s.file.bytesRead += size
	if s.file.bytesRead > maxRead {
		return span{}, errTooLong
	}

	s.loaded = make([]byte, size)
	n, err := s.file.data.ReadAt(s.loaded, s.at)
	switch {
	case n == len(s.loaded):
		return s, nil
	case errors.Is(err, io.EOF):
		return span{}, errUnreadable
	}
	return span{}, err
}

// read returns the bytes of a part.
func (s span) read(from, size int64) ([]byte, error) {
	part, err := s.part(from, size)
	if err != nil {
		return nil, err
	}
	part, err = part.load(size)
	return part.loaded, err
}

func (s span) readAll() ([]byte, error) { return s.read(0, s.size) }
