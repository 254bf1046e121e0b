package raftlog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"io"
)

// A segment of hashicorp/raft-wal is a header and then frames, with numbers in little-endian order.
//
// A frame's header has its kind in the first byte, and a number in the last four. For an entry or
// an index frame that is the length of the payload, which follows, padded to 8 bytes. A commit frame
// ends each batch of writes. Its number is the CRC-32C of all bytes since the commit frame before.
const (
	// The header starts with walMagic.
	walVersionAt   = 7
	walBaseIndexAt = 8
	walCodecAt     = 24
	walHeaderSize  = 32

	walMagic   = 0x58eb6b0d
	walVersion = 0
	walCodec   = 1

	frameNumberAt   = 4
	frameHeaderSize = 8
	frameAlignment  = 8
	maxFrameSize    = 64 << 20

	entryFrame  = 1
	indexFrame  = 2
	commitFrame = 3
)

// segment is one file of the log.
type segment struct {
	ID uint64
	// BaseIndex is that of the file's first entry.
	BaseIndex uint64
	// MinIndex and MaxIndex bound the entries that still count. The last segment has no MaxIndex.
	MinIndex, MaxIndex uint64
}

func (s segment) sealed() bool { return s.MaxIndex != 0 }

// counts reports whether no truncation has removed the entry at index.
func (s segment) counts(index uint64) bool {
	if s.sealed() && index > s.MaxIndex {
		return false
	}
	return index >= s.MinIndex
}

// segmentContent is what a scan has found.
type segmentContent struct {
	lastIndex uint64
	// last is the last entry that no truncation has removed, without its data.
	last entry
	// configuration is the data of the last configuration entry after the snapshot, or nil.
	configuration []byte
}

// scan stops at the first batch that is not whole, as a server does that finds a torn tail.
func (s segment) scan(file io.Reader, snapshotIndex uint64) (segmentContent, error) {
	in := bufio.NewReaderSize(file, 64<<10)
	header := make([]byte, walHeaderSize)
	_, err := io.ReadFull(in, header)
	if err != nil || binary.LittleEndian.Uint32(header) != walMagic {
		// The header is written with the first batch, so the segment is still empty.
		return segmentContent{}, nil
	}
	baseIndex := binary.LittleEndian.Uint64(header[walBaseIndexAt:])
	codec := binary.LittleEndian.Uint64(header[walCodecAt:])
	if header[walVersionAt] != walVersion || baseIndex != s.BaseIndex || codec != walCodec {
		return segmentContent{}, errUnreadable
	}

	frames := frameReader{in: in, sum: crc32.New(crc32.MakeTable(crc32.Castagnoli))}
	frames.sum.Write(header)
	return s.scanFrames(&frames, snapshotIndex), nil
}

func (s segment) scanFrames(frames *frameReader, snapshotIndex uint64) segmentContent {
	var committed, pending segmentContent
	nextIndex := s.BaseIndex
	for {
		kind, payload, whole := frames.next()
		if !whole {
			return committed
		}
		switch kind {
		case commitFrame:
			committed = pending
		case entryFrame:
			e := decodeWALEntry(payload)
			if e.index != nextIndex {
				return committed
			}
			nextIndex++
			pending.lastIndex = e.index
			if s.counts(e.index) {
				pending.last = entry{index: e.index, term: e.term}
			}
			if e.kind == typeConfiguration && e.index > snapshotIndex && s.counts(e.index) {
				pending.configuration = bytes.Clone(e.data)
			}
		}
	}
}

// frameReader reads frames, and checks the sum of each batch.
type frameReader struct {
	in      io.Reader
	sum     hash.Hash32
	header  [frameHeaderSize]byte
	payload bytes.Buffer
}

// next reports false at the end, and for a damaged frame. The payload is valid until the next call.
func (r *frameReader) next() (kind byte, payload []byte, whole bool) {
	if _, err := io.ReadFull(r.in, r.header[:]); err != nil {
		return 0, nil, false
	}
	kind = r.header[0]
	number := binary.LittleEndian.Uint32(r.header[frameNumberAt:])
	if kind == commitFrame {
		sumMatches := number == r.sum.Sum32()
		r.sum.Reset()
		return kind, nil, sumMatches
	}

	hasPayload := kind == entryFrame || kind == indexFrame
	if !hasPayload || number > maxFrameSize {
		return 0, nil, false
	}
	paddedSize := (int64(number) + frameAlignment - 1) / frameAlignment * frameAlignment
	r.payload.Reset()
	if _, err := io.CopyN(&r.payload, r.in, paddedSize); err != nil {
		return 0, nil, false
	}
	r.sum.Write(r.header[:])
	r.sum.Write(r.payload.Bytes())
	return kind, r.payload.Bytes()[:number], true
}

// decodeWALEntry reads four varints and then the entry's data. It returns the zero value for a damaged entry.
func decodeWALEntry(data []byte) entry {
	var index, term, kind, size uint64
	for _, field := range []*uint64{&index, &term, &kind, &size} {
		value, length := binary.Uvarint(data)
		if length <= 0 {
			return entry{}
		}
		*field = value
		data = data[length:]
	}
	if size > uint64(len(data)) {
		return entry{}
	}
	return entry{index: index, term: term, kind: kind, data: data[:size]}
}
