package raftlog

import (
	"encoding/binary"
	"errors"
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
	// lastIndex is that of the last entry in the file, even if a truncation has removed it.
	lastIndex uint64
	// last is the last entry that counts, and lastAt the offset of its frame.
	last   entry
	lastAt int64
	// configuration is the last configuration entry that counts. Its index is 0 if there is none.
	configuration entry
}

// scan is what the frames of a segment say, with and without the last batch.
//
// Only that batch can be torn, since a server syncs each before it writes the next.
type scan struct {
	all, earlier segmentContent
	lastBatch    span
	lastSum      uint32
}

// verified leaves out a last batch that is torn, as a server does. It reads that batch.
func (s scan) verified() segmentContent {
	if s.lastBatch.size == 0 {
		return s.all
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err := io.Copy(sum, io.NewSectionReader(s.lastBatch.file.data, s.lastBatch.at, s.lastBatch.size))
	if err != nil || sum.Sum32() != s.lastSum {
		return s.earlier
	}
	return s.all
}

// forConfiguration is verified, but reads the last batch only if the configuration depends on it.
func (s scan) forConfiguration() segmentContent {
	if s.all.configuration.index == s.earlier.configuration.index {
		return s.all
	}
	return s.verified()
}

// scan reads the headers of the frames. It starts at the entry that from marks, if that is in this segment.
func (s segment) scan(file io.ReaderAt, from Reading) (scan, error) {
	frames := frameReader{file: &source{data: file}}
	header, err := frames.peek(0, walHeaderSize)
	if err != nil {
		return scan{}, err
	}
	if len(header) < walHeaderSize || binary.LittleEndian.Uint32(header) != walMagic {
		// The header is written with the first batch, so the segment is still empty.
		return scan{}, nil
	}
	baseIndex := binary.LittleEndian.Uint64(header[walBaseIndexAt:])
	codec := binary.LittleEndian.Uint64(header[walCodecAt:])
	if header[walVersionAt] != walVersion || baseIndex != s.BaseIndex || codec != walCodec {
		return scan{}, errUnreadable
	}

	if !s.holds(from) {
		return s.scanFrames(&frames, walHeaderSize, segmentContent{lastIndex: s.BaseIndex - 1})
	}
	marked, err := frames.frameAt(from.Offset)
	if err != nil || !s.counts(from.Index) || !from.endsAt(marked.entry) {
		return scan{}, errRewritten
	}
	return s.scanFrames(&frames, marked.end, segmentContent{lastIndex: from.Index, last: marked.entry, lastAt: from.Offset})
}

// holds reports whether r ended in this segment.
func (s segment) holds(r Reading) bool { return r.Offset > 0 && r.Segment == s.ID }

// scanFrames adds the frames from an offset on to pending. It stops at the first that makes no sense.
func (s segment) scanFrames(frames *frameReader, at int64, pending segmentContent) (scan, error) {
	var found scan
	var batchAt int64 // the first batch includes the segment's header
	for {
		f, err := frames.frameAt(at)
		if err != nil {
			return scan{}, err
		}

		switch {
		case f.kind == commitFrame:
			found = scan{
				all:       pending,
				earlier:   found.all,
				lastBatch: span{file: frames.file, at: batchAt, size: at - batchAt},
				lastSum:   f.number,
			}
			batchAt = f.end
		case f.kind == entryFrame && f.entry.index == pending.lastIndex+1:
			pending.lastIndex++
			if s.counts(f.entry.index) {
				pending.add(f.entry, at)
			}
		case f.kind != indexFrame:
			return found, nil
		}
		at = f.end
	}
}

func (c *segmentContent) add(e entry, at int64) {
	c.last = e
	c.lastAt = at
	if e.kind == typeConfiguration {
		c.configuration = e
	}
}

// frame is a frame's header. The zero value stands for the end of the file, or for a damaged frame.
type frame struct {
	kind   byte
	number uint32
	// end is the offset of the next frame.
	end int64
	// entry is set for an entry frame.
	entry entry
}

// frameReader reads the headers of frames. It reads a little ahead, since most entries are small.
type frameReader struct {
	file     *source
	buffer   [4096]byte
	window   []byte
	windowAt int64
}

// peek returns size bytes at an offset, or fewer at the end of the file. They are valid until the next call.
func (r *frameReader) peek(at, size int64) ([]byte, error) {
	if at < r.windowAt || at+size > r.windowAt+int64(len(r.window)) {
		n, err := r.file.data.ReadAt(r.buffer[:], at)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		r.window = r.buffer[:n]
		r.windowAt = at
	}
	rest := r.window[at-r.windowAt:]
	return rest[:min(size, int64(len(rest)))], nil
}

func (r *frameReader) frameAt(at int64) (frame, error) {
	const entryHeaderSize = 4 * binary.MaxVarintLen64
	start, err := r.peek(at, frameHeaderSize+entryHeaderSize)
	if err != nil || len(start) < frameHeaderSize {
		return frame{}, err
	}

	f := frame{kind: start[0], number: binary.LittleEndian.Uint32(start[frameNumberAt:]), end: at + frameHeaderSize}
	if f.kind == commitFrame {
		return f, nil
	}
	if f.number > maxFrameSize {
		return frame{}, nil
	}
	payload := span{file: r.file, at: f.end, size: int64(f.number)}
	f.end += (payload.size + frameAlignment - 1) / frameAlignment * frameAlignment
	if f.kind == entryFrame {
		f.entry = decodeWALEntry(start[frameHeaderSize:], payload)
	}
	return f, nil
}

// decodeWALEntry reads the four varints that payload starts with, and that the entry's data follows.
// It returns the zero value for a damaged entry.
func decodeWALEntry(start []byte, payload span) entry {
	var e entry
	var size uint64
	headerSize := 0
	for _, field := range []*uint64{&e.index, &e.term, &e.kind, &size} {
		value, length := binary.Uvarint(start[headerSize:])
		if length <= 0 {
			return entry{}
		}
		*field = value
		headerSize += length
	}

	data, err := payload.part(int64(headerSize), int64(min(size, maxFrameSize)))
	if err != nil {
		return entry{}
	}
	e.data = data
	return e
}
