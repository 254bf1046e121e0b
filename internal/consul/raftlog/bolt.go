package raftlog

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"os"
)

// bbolt cannot open a file that a server has locked, so boltFile follows its B+ tree itself.
//
// The file is a row of pages, with numbers in the host's byte order. A page has a header, and
// then an element for each key. In a branch page an element names a child page. In a leaf page it
// says where a key and its value are. The top tree's keys are the buckets, each a tree of its own.
const (
	// A page's header starts with its ID.
	pageKindAt     = 8
	pageCountAt    = 10 // how many elements follow
	pageOverflowAt = 12 // how many further pages it takes up
	pageHeaderSize = 16

	branchPage = 1
	leafPage   = 2

	branchChildAt   = 8
	leafKeyOffsetAt = 4 // the offset counts from the element, and the value follows the key
	leafKeySizeAt   = 8
	leafValueSizeAt = 12
	elementSize     = 16

	// A bucket's value starts with the ID of its top page.
	bucketHeaderSize = 16

	// Limits, for a file that is damaged or changes under the reader.
	maxDepth    = 16
	maxPageSize = 64 << 20
	maxRead     = 512 << 20
)

var errUnreadable = errors.New("it is damaged, or in an unknown format")

type boltFile struct {
	data      io.ReaderAt
	pageSize  int64
	bytesRead int64
}

// visitor returns whether to go on.
type visitor func(key, value []byte) (bool, error)

// get returns nil if there is no such key. It reads the whole bucket, so it is for small ones.
func (f *boltFile) get(bucket, key string) ([]byte, error) {
	page, err := f.bucketPage(bucket)
	if err != nil || page == nil {
		return nil, err
	}
	return f.find(page, key)
}

// backwards visits a bucket's keys from the last to the first. A bucket that is missing has none.
func (f *boltFile) backwards(bucket string, visit visitor) error {
	page, err := f.bucketPage(bucket)
	if err != nil || page == nil {
		return err
	}
	_, err = f.walk(page, 0, visit)
	return err
}

// find returns the value of a key in the tree under page, or nil.
func (f *boltFile) find(page []byte, wanted string) ([]byte, error) {
	var found []byte
	_, err := f.walk(page, 0, func(key, value []byte) (bool, error) {
		if string(key) == wanted {
			found = value
		}
		return found == nil, nil
	})
	return found, err
}

// bucketPage returns the top page of a bucket, or nil if there is no such bucket.
func (f *boltFile) bucketPage(name string) ([]byte, error) {
	root, err := f.root()
	if err != nil {
		return nil, err
	}
	bucket, err := f.find(root, name)
	if err != nil || bucket == nil {
		return nil, err
	}
	if len(bucket) < bucketHeaderSize {
		return nil, errUnreadable
	}

	id := binary.NativeEndian.Uint64(bucket)
	if id == 0 {
		// A small bucket keeps its only page inline, after its header.
		return bucket[bucketHeaderSize:], nil
	}
	return f.page(id)
}

// boltMeta is what one of the file's first two pages says.
type boltMeta struct {
	pageSize          int64
	root, transaction uint64
}

// root returns the top page of the last transaction. The first two pages take
// turns at naming it, so that one is whole even if a write was torn.
func (f *boltFile) root() ([]byte, error) {
	var newest boltMeta
	f.pageSize = int64(os.Getpagesize())
	for id := range int64(2) {
		meta, whole := f.meta(id)
		if whole && meta.transaction >= newest.transaction {
			newest = meta
			f.pageSize = meta.pageSize
		}
	}
	if newest.root == 0 {
		return nil, errUnreadable
	}
	return f.page(newest.root)
}

// meta reports false if the page is torn or damaged.
func (f *boltFile) meta(id int64) (boltMeta, bool) {
	const (
		pageSizeAt    = 8
		rootAt        = 16
		transactionAt = 48
		checksumAt    = 56
		metaSize      = 64
	)
	data := make([]byte, metaSize)
	if _, err := f.data.ReadAt(data, id*f.pageSize+pageHeaderSize); err != nil {
		return boltMeta{}, false
	}
	sum := fnv.New64a()
	sum.Write(data[:checksumAt])
	if sum.Sum64() != binary.NativeEndian.Uint64(data[checksumAt:]) {
		return boltMeta{}, false
	}

	meta := boltMeta{
		pageSize:    int64(binary.NativeEndian.Uint32(data[pageSizeAt:])),
		root:        binary.NativeEndian.Uint64(data[rootAt:]),
		transaction: binary.NativeEndian.Uint64(data[transactionAt:]),
	}
	return meta, meta.pageSize >= pageHeaderSize && meta.pageSize <= maxPageSize
}

// page reads a page, with the further ones that it takes up.
func (f *boltFile) page(id uint64) ([]byte, error) {
	page := make([]byte, f.pageSize)
	_, err := f.data.ReadAt(page, int64(id)*f.pageSize)
	if err != nil || binary.NativeEndian.Uint64(page) != id {
		return nil, errUnreadable
	}

	overflow := int64(binary.NativeEndian.Uint32(page[pageOverflowAt:])) * f.pageSize
	f.bytesRead += f.pageSize + overflow
	if overflow > maxPageSize || f.bytesRead > maxRead {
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

// walk visits the keys under page from the last to the first. It returns whether to go on.
func (f *boltFile) walk(page []byte, depth int, visit visitor) (bool, error) {
	if len(page) < pageHeaderSize || depth > maxDepth {
		return false, errUnreadable
	}
	kind := binary.NativeEndian.Uint16(page[pageKindAt:])
	count := int(binary.NativeEndian.Uint16(page[pageCountAt:]))
	knownKind := kind == branchPage || kind == leafPage
	if !knownKind || pageHeaderSize+count*elementSize > len(page) {
		return false, errUnreadable
	}

	for i := count - 1; i >= 0; i-- {
		element := page[pageHeaderSize+i*elementSize:]
		var goOn bool
		var err error
		if kind == leafPage {
			goOn, err = visitLeaf(element, visit)
		} else {
			goOn, err = f.walkChild(element, depth+1, visit)
		}
		if err != nil || !goOn {
			return false, err
		}
	}
	return true, nil
}

func (f *boltFile) walkChild(element []byte, depth int, visit visitor) (bool, error) {
	child, err := f.page(binary.NativeEndian.Uint64(element[branchChildAt:]))
	if err != nil {
		return false, err
	}
	return f.walk(child, depth, visit)
}

func visitLeaf(element []byte, visit visitor) (bool, error) {
	keyStart := uint64(binary.NativeEndian.Uint32(element[leafKeyOffsetAt:]))
	valueStart := keyStart + uint64(binary.NativeEndian.Uint32(element[leafKeySizeAt:]))
	valueEnd := valueStart + uint64(binary.NativeEndian.Uint32(element[leafValueSizeAt:]))
	if valueEnd > uint64(len(element)) {
		return false, errUnreadable
	}
	return visit(element[keyStart:valueStart], element[valueStart:valueEnd])
}
