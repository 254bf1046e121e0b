package raftlog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
)

// The numbers are the file format of hashicorp/raft-wal.
const (
	walMagic, walCodec             = 0x58eb6b0d, 1
	walHeaderSize, frameHeaderSize = 32, 8
	entryFrame, indexFrame         = 1, 2
	commitFrame                    = 3
	maxFrameSize                   = 64 << 20
)

// segment is one file of the log. The last is not sealed, and has no MaxIndex.
type segment struct {
	ID, BaseIndex, MinIndex, MaxIndex uint64
}

// scan is what a segment holds, as far as it was committed.
type scan struct {
	last          uint64
	configuration []byte
}

// scan stops at the first batch that is not whole, as a server does that finds a torn tail.
func (s segment) scan(file io.Reader, after uint64) (committed scan, err error) {
	in, sum := bufio.NewReaderSize(file, 1<<16), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	header := make([]byte, walHeaderSize)
	if _, err := io.ReadFull(in, header); err != nil || binary.LittleEndian.Uint32(header) != walMagic {
		return committed, nil // it comes with the first batch
	}
	if header[7] != 0 || binary.LittleEndian.Uint64(header[8:]) != s.BaseIndex || binary.LittleEndian.Uint64(header[24:]) != walCodec {
		return committed, errUnreadable
	}
	sum.Write(header)
	var payload bytes.Buffer
	for pending, next := committed, s.BaseIndex; ; {
		frame := header[:frameHeaderSize]
		_, err := io.ReadFull(in, frame)
		kind, number := frame[0], binary.LittleEndian.Uint32(frame[4:])
		if err == nil && kind == commitFrame && number == sum.Sum32() {
			committed = pending
			sum.Reset()
			continue
		}
		if err != nil || kind != entryFrame && kind != indexFrame || number > maxFrameSize {
			return committed, nil
		}
		payload.Reset()
		if _, err := io.CopyN(&payload, in, int64(number+7)&^7); err != nil {
			return committed, nil
		}
		sum.Write(frame)
		if sum.Write(payload.Bytes()); kind == indexFrame {
			continue
		}
		e := decodeWALEntry(payload.Bytes()[:number])
		if e.index != next {
			return committed, nil
		}
		if pending.last, next = next, next+1; e.kind == typeConfiguration && e.index > after && e.index >= s.MinIndex && (s.MaxIndex == 0 || e.index <= s.MaxIndex) {
			pending.configuration = bytes.Clone(e.data)
		}
	}
}

// decodeWALEntry returns the zero value for a damaged one.
func decodeWALEntry(data []byte) entry {
	var index, term, kind, size uint64
	for _, field := range []*uint64{&index, &term, &kind, &size} {
		n := 0
		if *field, n = binary.Uvarint(data); n <= 0 {
			return entry{}
		}
		data = data[n:]
	}
	if size > uint64(len(data)) {
		return entry{}
	}
	return entry{index, kind, data[:size]}
}
