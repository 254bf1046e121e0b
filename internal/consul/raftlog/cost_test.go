package raftlog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// countingDisk counts the bytes that are read from large files.
type countingDisk struct {
	machine.Disk
	bytesRead *int
}

type countingFile struct {
	machine.File
	bytesRead *int
}

func (d countingDisk) Open(path string) (machine.File, error) {
	file, err := d.Disk.Open(path)
	return countingFile{File: file, bytesRead: d.bytesRead}, err
}

func (f countingFile) ReadAt(into []byte, at int64) (int, error) {
	*f.bytesRead += len(into)
	return f.File.ReadAt(into, at)
}

// record is an entry to write.
type record struct {
	term, kind uint64
	data       []byte
}

// logOf is a configuration that names id, and then count commands of a size.
func logOf(id string, term uint64, count, size int) []record {
	log := []record{{term: term, kind: typeConfiguration, data: configuration(id, 0)}}
	for range count {
		log = append(log, record{term: term, data: make([]byte, size)})
	}
	return log
}

// stores write a whole log into a new data directory.
var stores = map[string]func(*testing.T, []record) string{"raft.db": writeBolt, "the WAL": writeWAL}

func fillBucket(t *testing.T, path, name string, fill func(*bbolt.Bucket) error) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte(name))
		if err != nil {
			return err
		}
		return fill(bucket)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func writeBolt(t *testing.T, log []record) string {
	dir := t.TempDir()
	fillBucket(t, DB(dir), "logs", func(logs *bbolt.Bucket) error {
		for i, r := range log {
			index := uint64(i + 1)
			key := binary.BigEndian.AppendUint64(nil, index)
			if err := logs.Put(key, encodeEntry(index, r.term, r.kind, r.data)); err != nil {
				return err
			}
		}
		return nil
	})
	return dir
}

// writeWAL writes one segment, with a batch for each entry.
func writeWAL(t *testing.T, log []record) string {
	dir := t.TempDir()
	fillBucket(t, WALMeta(dir), "wal-meta", func(meta *bbolt.Bucket) error {
		return meta.Put([]byte("m"), []byte(`{"Segments": [{"ID": 0, "BaseIndex": 1, "MinIndex": 1}]}`))
	})

	var file []byte
	for _, word := range []uint64{walMagic, 1, 0, walCodec} {
		file = binary.LittleEndian.AppendUint64(file, word)
	}
	batchAt := 0
	for i, r := range log {
		var payload []byte
		for _, field := range []uint64{uint64(i + 1), r.term, r.kind, uint64(len(r.data))} {
			payload = binary.AppendUvarint(payload, field)
		}
		payload = append(payload, r.data...)
		file = binary.LittleEndian.AppendUint32(append(file, entryFrame, 0, 0, 0), uint32(len(payload)))
		file = append(file, payload...)
		file = append(file, make([]byte, -len(file)&(frameAlignment-1))...)
		sum := crc32.Checksum(file[batchAt:], crc32.MakeTable(crc32.Castagnoli))
		file = binary.LittleEndian.AppendUint32(append(file, commitFrame, 0, 0, 0), sum)
		batchAt = len(file)
	}
	path := filepath.Join(filepath.Dir(WALMeta(dir)), fmt.Sprintf("%020d-%016x.wal", 1, 0))
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

// mustRead fails unless the configuration names id. It also returns how many bytes it took.
func mustRead(t *testing.T, dir string, earlier Reading, id string) (Reading, int) {
	t.Helper()
	disk := countingDisk{Disk: machine.Local().Disk, bytesRead: new(int)}
	reading, err := Read(disk, dir, earlier)
	if err != nil || len(reading.Servers) != 1 || reading.Servers[0].ID != id {
		t.Fatalf("got %+v (%v), want %s", reading, err, id)
	}
	return reading, *disk.bytesRead
}

func TestTheDataOfOtherEntriesIsNotRead(t *testing.T) {
	const entries = 20
	for name, write := range stores {
		_, cost := mustRead(t, write(t, logOf("a", 1, entries, 500_000)), Reading{}, "a")
		if cost > (entries+5)*os.Getpagesize() {
			t.Errorf("%s: %d entries took %d bytes", name, entries, cost)
		}
	}
}

func TestASecondReadingDoesNotGrowWithTheLog(t *testing.T) {
	for name, write := range stores {
		dir := write(t, logOf("a", 1, 5000, 200))
		first, _ := mustRead(t, dir, Reading{}, "a")
		if _, cost := mustRead(t, dir, first, "a"); cost > 8*os.Getpagesize() {
			t.Errorf("%s: the second reading took %d bytes", name, cost)
		}
	}
}

func TestAnEarlierReadingCountsOnlyWhileItsEntryStands(t *testing.T) {
	shared := logOf("a", 1, 10, 50)
	then := slices.Concat(shared[:11], logOf("b", 1, 10, 50))
	for name, test := range map[string]struct {
		now  []record
		want string
	}{
		"nothing new":         {now: then, want: "b"},
		"more commands":       {now: append(then[:22:22], logOf("", 2, 5, 50)[1:]...), want: "b"},
		"a new configuration": {now: append(then[:22:22], logOf("c", 2, 5, 50)...), want: "c"},
		"cut back":            {now: shared, want: "a"},
		"overwritten":         {now: append(shared[:11:11], logOf("", 2, 30, 50)[1:]...), want: "a"},
	} {
		for store, write := range stores {
			t.Run(name+" in "+store, func(t *testing.T) {
				earlier, _ := mustRead(t, write(t, then), Reading{}, "b")
				latest, _ := mustRead(t, write(t, test.now), earlier, test.want)
				if latest.Index != uint64(len(test.now)) {
					t.Errorf("it ends at %d of %d", latest.Index, len(test.now))
				}
			})
		}
	}
}

func TestAReadingOfARealWALCanBeRepeated(t *testing.T) {
	for _, name := range []string{"rotated", "truncated", "compacted", "restored", "tail"} {
		dir := unpacked(t, name+".zip")
		first, firstCost := mustRead(t, dir, Reading{}, "latest")
		if second, cost := mustRead(t, dir, first, "latest"); second.Index != first.Index || cost > firstCost+4096 {
			t.Errorf("%s: %+v in %d bytes, and then %+v in %d", name, first, firstCost, second, cost)
		}
	}
}
