package msgpack_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
)

func ExampleReader() {
	in := msgpack.FromBytes([]byte("\x82\xa4Term\x02\xa5Index\x07")) // {"Term": 2, "Index": 7}
	for key := range in.Map() {
		switch string(key) {
		case "Index":
			fmt.Println(in.Uint64())
		default:
			in.Skip()
		}
	}
	fmt.Println(in.Err())
	// Output:
	// 7
	// <nil>
}

// sample has a field for each kind of read.
type sample struct {
	text   string
	chunks []string
	flag   bool
	signed int64
	small  uint32
	large  uint64
}

const encodedSample = "\x88" +
	"\xa4text\xa2hi" +
	"\xa6chunks\x92\xdb\x00\x00\x00\x01a\xc4\x01b" +
	"\xa7unknown\x81\xa1k\x91\x01" +
	"\xa4flag\xc3" +
	"\xa6signed\xff" +
	"\xa5small\xc0" +
	"\xa5small\x07" +
	"\xa5large\xcf\x00\x00\x00\x01\x00\x00\x00\x00"

func readSample(in *msgpack.Reader) (sample, error) {
	var s sample
	for key := range in.Map() {
		if in.SkipNil() {
			continue
		}
		switch string(key) {
		case "text":
			s.text = in.Text()
		case "chunks":
			for range in.Array() {
				s.chunks = append(s.chunks, string(in.Bytes()))
			}
		case "flag":
			s.flag = in.Bool()
		case "signed":
			s.signed = in.Int64()
		case "small":
			s.small = in.Uint32()
		case "large":
			s.large = in.Uint64()
		default:
			in.Skip()
		}
	}
	return s, in.Err()
}

func streamOf(data []byte) *msgpack.Reader {
	const limit = 1024
	stream := msgp.NewReader(bytes.NewReader(data))
	stream.SetMaxElements(limit)
	stream.SetMaxStringLength(limit)
	return msgpack.FromStream(stream)
}

func TestOnlyAWholeValueIsRead(t *testing.T) {
	want := sample{text: "hi", chunks: []string{"a", "b"}, flag: true, signed: -1, small: 7, large: 1 << 32}
	sources := map[string]func([]byte) *msgpack.Reader{"bytes": msgpack.FromBytes, "stream": streamOf}
	for name, open := range sources {
		got, err := readSample(open([]byte(encodedSample)))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v (%v)", name, got, err)
		}
		for length := range len(encodedSample) {
			if _, err := readSample(open([]byte(encodedSample[:length]))); err == nil {
				t.Errorf("%s: cut at %d, it gives no error", name, length)
			}
		}
	}
}

func TestTheFirstErrorStays(t *testing.T) {
	first := errors.New("first")
	in := msgpack.FromBytes([]byte{7})
	in.Fail(first)
	in.Fail(errors.New("second"))
	if got := in.Uint64(); got != 0 || in.Rest() != nil || !errors.Is(in.Err(), first) {
		t.Errorf("got %d (%v)", got, in.Err())
	}
}

func TestBytesAreNotCopied(t *testing.T) {
	data := msgpack.AppendString32(nil, []byte("a"))
	got := msgpack.FromBytes(data).Bytes()
	if len(got) != 1 || &got[0] != &data[len(data)-1] {
		t.Errorf("%q does not point into %q", got, data)
	}
}

func TestAStreamKeepsItsLimits(t *testing.T) {
	for _, hugeKey := range []string{"\x81\xdb\x7f\xff\xff\xff", "\x81\xc6\x7f\xff\xff\xff"} {
		if _, err := readSample(streamOf([]byte(hugeKey))); !errors.Is(err, msgp.ErrLimitExceeded) {
			t.Errorf("%q gives %v", hugeKey, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte(encodedSample))
	f.Add([]byte("\xdf\xff\xff\xff\xff"))
	f.Add([]byte("\x81\xa6chunks\xdd\xff\xff\xff\xff"))
	f.Add([]byte("\x81\xdb\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		in := msgpack.FromBytes(data)
		inMemory, err := readSample(in)
		if !bytes.HasSuffix(data, in.Rest()) || len(inMemory.chunks) > len(data) {
			t.Fatalf("%q gives %+v, and leaves %q", data, inMemory, in.Rest())
		}
		streamed, streamErr := readSample(streamOf(data))
		if err == nil && streamErr == nil && !reflect.DeepEqual(inMemory, streamed) {
			t.Fatalf("%q gives %+v in memory, and %+v as a stream", data, inMemory, streamed)
		}
	})
}
