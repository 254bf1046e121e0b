package raftlog

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"os"
)

// bbolt cannot open a file that a server has locked, so this file follows its
// B+ tree. The numbers are its file format.
const (
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16
	branchPage       = 1
	leafPage         = 2

	// Limits, for a file that is damaged or changes under the reader.
	maxDepth    = 16
	maxPageSize = 64 << 20
	maxRead     = 512 << 20
)

var errUnreadable = errors.New("it is damaged, or in an unknown format")

type boltFile struct {
	data           io.ReaderAt
	pageSize, read int64
}

// visitor returns whether to go on.
type visitor func(key, value []byte) (bool, error)

// get returns nil if there is no such key. It is for small buckets.
func (f *boltFile) get(bucket, name string) (found []byte, err error) {
	err = f.backwards(bucket, func(key, value []byte) (bool, error) {
		if string(key) == name {
			found = value
		}
		return found == nil, nil
	})
	return found, err
}

// backwards visits a bucket's keys from the last to the first.
func (f *boltFile) backwards(bucket string, visit visitor) error {
	root, err := f.root()
	if err != nil {
		return err
	}
	var header []byte
	if _, err := f.walk(root, 0, func(key, value []byte) (bool, error) {
		if string(key) == bucket {
			header = value
		}
		return header == nil, nil
	}); err != nil || header == nil {
		return err
	}
	if len(header) < bucketHeaderSize {
		return errUnreadable
	}
	// A small bucket has no page of its own.
	page := header[bucketHeaderSize:]
	if id := binary.NativeEndian.Uint64(header); id != 0 {
		if page, err = f.page(id); err != nil {
			return err
		}
	}
	_, err = f.walk(page, 0, visit)
	return err
}

// root returns the top page of the last transaction. The first two pages take
// turns at naming it, so that one is whole even if a write was torn.
func (f *boltFile) root() ([]byte, error) {
	const pageSizeAt, rootAt, transactionAt, checksumAt = 8, 16, 48, 56
	var root, newest uint64
	f.pageSize = int64(os.Getpagesize())
	for turn := range int64(2) {
		meta, sum := make([]byte, checksumAt+8), fnv.New64a()
		_, err := f.data.ReadAt(meta, turn*f.pageSize+pageHeaderSize)
		sum.Write(meta[:checksumAt])
		size := int64(binary.NativeEndian.Uint32(meta[pageSizeAt:]))
		if err != nil || sum.Sum64() != binary.NativeEndian.Uint64(meta[checksumAt:]) || size < pageHeaderSize || size > maxPageSize {
			continue
		}
		if transaction := binary.NativeEndian.Uint64(meta[transactionAt:]); transaction >= newest {
			root, newest, f.pageSize = binary.NativeEndian.Uint64(meta[rootAt:]), transaction, size
		}
	}
	if root == 0 {
		return nil, errUnreadable
	}
	return f.page(root)
}

func (f *boltFile) page(id uint64) ([]byte, error) {
	page := make([]byte, f.pageSize)
	if _, err := f.data.ReadAt(page, int64(id)*f.pageSize); err != nil || binary.NativeEndian.Uint64(page) != id {
		return nil, errUnreadable
	}
	overflow := int64(binary.NativeEndian.Uint32(page[12:])) * f.pageSize
	if f.read += f.pageSize + overflow; overflow > maxPageSize || f.read > maxRead {
		return nil, errors.New("it is too long to search")
	}
	if overflow > 0 {
		page = append(page, make([]byte, overflow)...)
		if _, err := f.data.ReadAt(page[f.pageSize:], int64(id+1)*f.pageSize); err != nil {
			return nil, errUnreadable
		}
	}
	return page, nil
}

func (f *boltFile) walk(page []byte, depth int, visit visitor) (goOn bool, err error) {
	if len(page) < pageHeaderSize || depth > maxDepth {
		return false, errUnreadable
	}
	kind, count := binary.NativeEndian.Uint16(page[8:]), int(binary.NativeEndian.Uint16(page[10:]))
	if kind != branchPage && kind != leafPage || pageHeaderSize+count*elementSize > len(page) {
		return false, errUnreadable
	}
	goOn = true
	for i := count - 1; i >= 0 && goOn && err == nil; i-- {
		element := page[pageHeaderSize+i*elementSize:]
		if kind == leafPage {
			goOn, err = visitLeaf(element, visit)
			continue
		}
		var child []byte
		if child, err = f.page(binary.NativeEndian.Uint64(element[8:])); err == nil {
			goOn, err = f.walk(child, depth+1, visit)
		}
	}
	return goOn, err
}

func visitLeaf(element []byte, visit visitor) (bool, error) {
	key := uint64(binary.NativeEndian.Uint32(element[4:]))
	value := key + uint64(binary.NativeEndian.Uint32(element[8:]))
	end := value + uint64(binary.NativeEndian.Uint32(element[12:]))
	if end > uint64(len(element)) {
		return false, errUnreadable
	}
	return visit(element[key:value], element[value:end])
}
