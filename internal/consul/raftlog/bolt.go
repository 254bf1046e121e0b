package raftlog

import (
	"encoding/binary"
	"hash/fnv"
	"io"
	"math"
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

	// valueStart is how much of a value is read along with its key. It holds all that precedes a log entry's data.
	valueStart = 128

	// Limits, for a file that is damaged or changes under the reader.
	maxDepth    = 16
	maxPageSize = 64 << 20
)

type boltFile struct {
	source
	pageSize int64
}

func openBolt(data io.ReaderAt) *boltFile { return &boltFile{source: source{data: data}} }

// visitor returns whether to go on.
type visitor func(key []byte, value span) (bool, error)

// get returns nil if there is no such key. It goes through the whole bucket, so it is for small ones.
func (f *boltFile) get(bucket, key string) ([]byte, error) {
	var found []byte
	err := f.backwards(bucket, func(candidate []byte, value span) (bool, error) {
		if string(candidate) != key {
			return true, nil
		}
		var err error
		found, err = value.readAll()
		return false, err
	})
	return found, err
}

// backwards visits a bucket's keys from the last to the first. A bucket that is missing has none.
func (f *boltFile) backwards(bucket string, visit visitor) error {
	root, err := f.root()
	if err != nil {
		return err
	}
	_, err = f.walk(root, 0, func(name []byte, value span) (bool, error) {
		if string(name) != bucket {
			return true, nil
		}
		page, err := f.bucketPage(value)
		if err != nil {
			return false, err
		}
		_, err = f.walk(page, 0, visit)
		return false, err
	})
	return err
}

// bucketPage returns the top page of a bucket.
func (f *boltFile) bucketPage(bucket span) (span, error) {
	header, err := bucket.read(0, bucketHeaderSize)
	if err != nil {
		return span{}, err
	}
	id := binary.NativeEndian.Uint64(header)
	if id == 0 {
		// A small bucket keeps its only page inline, after its header.
		return bucket.part(bucketHeaderSize, bucket.size-bucketHeaderSize)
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
func (f *boltFile) root() (span, error) {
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
		return span{}, errUnreadable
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

// page returns a page with the further ones that it takes up. It reads only the first.
func (f *boltFile) page(id uint64) (span, error) {
	if id > math.MaxUint32 {
		return span{}, errUnreadable
	}
	page, err := span{file: &f.source, at: int64(id) * f.pageSize, size: f.pageSize}.load(f.pageSize)
	if err != nil {
		return span{}, err
	}
	if binary.NativeEndian.Uint64(page.loaded) != id {
		return span{}, errUnreadable
	}
	page.size += int64(binary.NativeEndian.Uint32(page.loaded[pageOverflowAt:])) * f.pageSize
	return page, nil
}

// walk visits the keys under page from the last to the first. It returns whether to go on.
func (f *boltFile) walk(page span, depth int, visit visitor) (bool, error) {
	header, err := page.read(0, pageHeaderSize)
	if err != nil {
		return false, err
	}
	kind := binary.NativeEndian.Uint16(header[pageKindAt:])
	count := int64(binary.NativeEndian.Uint16(header[pageCountAt:]))
	knownKind := kind == branchPage || kind == leafPage
	if !knownKind || depth > maxDepth {
		return false, errUnreadable
	}
	elements, err := page.read(pageHeaderSize, count*elementSize)
	if err != nil {
		return false, err
	}

	for i := count - 1; i >= 0; i-- {
		element := elements[i*elementSize:]
		var goOn bool
		if kind == leafPage {
			goOn, err = visitLeaf(page, pageHeaderSize+i*elementSize, element, visit)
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

func visitLeaf(page span, elementAt int64, element []byte, visit visitor) (bool, error) {
	keyAt := elementAt + int64(binary.NativeEndian.Uint32(element[leafKeyOffsetAt:]))
	keySize := int64(binary.NativeEndian.Uint32(element[leafKeySizeAt:]))
	valueSize := int64(binary.NativeEndian.Uint32(element[leafValueSizeAt:]))
	record, err := page.part(keyAt, keySize+valueSize)
	if err != nil {
		return false, err
	}
	record, err = record.load(keySize + valueStart)
	if err != nil {
		return false, err
	}
	value, err := record.part(keySize, valueSize)
	if err != nil {
		return false, err
	}
	return visit(record.loaded[:keySize], value)
}
