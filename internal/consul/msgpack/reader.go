package msgpack

import (
	"iter"

	"github.com/tinylib/msgp/msgp"
)

// Reader reads one value after another. After the first error every read gives
// the zero value and every loop ends, so a caller checks Err once, at the end.
type Reader struct {
	// stream is nil if the Reader works on data.
	stream *msgp.Reader
	data   []byte
	err    error
}

// FromBytes returns a Reader whose keys and byte slices point into data. They are not copies.
func FromBytes(data []byte) *Reader { return &Reader{data: data} }

// FromStream returns a Reader that holds only the current value in memory. The limits set on stream apply.
func FromStream(stream *msgp.Reader) *Reader { return &Reader{stream: stream} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fail stops the Reader with err, unless it has failed already. It is for a value that makes no sense.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Rest returns the bytes that have not been read. It is nil for a stream, and after an error.
func (r *Reader) Rest() []byte {
	if r.err != nil {
		return nil
	}
	return r.data
}

// Map yields each key of a map. The body of the loop must read or skip the key's value.
func (r *Reader) Map() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for range read(r, msgp.ReadMapHeaderBytes, (*msgp.Reader).ReadMapHeader) {
			key := r.Bytes()
			if r.err != nil || !yield(key) {
				return
			}
		}
	}
}

// Array yields once for each element of an array. The body of the loop must read or skip the element.
func (r *Reader) Array() func(yield func() bool) {
	return func(yield func() bool) {
		for range read(r, msgp.ReadArrayHeaderBytes, (*msgp.Reader).ReadArrayHeader) {
			if r.err != nil || !yield() {
				return
			}
		}
	}
}

// Skip passes over the next value, with all that it holds.
func (r *Reader) Skip() {
	switch {
	case r.err != nil:
	case r.stream != nil:
		r.err = r.stream.Skip()
	default:
		r.data, r.err = msgp.Skip(r.data)
	}
}

// SkipNil passes over the next value if it is nil, and reports whether it was.
// A nil slice or pointer is written as nil, which the other reads refuse.
func (r *Reader) SkipNil() bool {
	var isNil bool
	switch {
	case r.err != nil:
	case r.stream != nil:
		isNil = r.stream.IsNil()
	default:
		isNil = msgp.IsNil(r.data)
	}
	if isNil {
		r.Skip()
	}
	return isNil
}

// Bytes reads a string or a binary value. Versions of Consul differ in which they write for a []byte.
func (r *Reader) Bytes() []byte {
	return read(r, msgp.ReadMapKeyZC, func(stream *msgp.Reader) ([]byte, error) { return stream.ReadMapKey(nil) })
}

// Text reads a string.
func (r *Reader) Text() string { return read(r, msgp.ReadStringBytes, (*msgp.Reader).ReadString) }

// Bool reads true or false.
func (r *Reader) Bool() bool { return read(r, msgp.ReadBoolBytes, (*msgp.Reader).ReadBool) }

// Int64 reads an integer.
func (r *Reader) Int64() int64 { return read(r, msgp.ReadInt64Bytes, (*msgp.Reader).ReadInt64) }

// Uint32 reads an integer that is not negative, and fits in 32 bits.
func (r *Reader) Uint32() uint32 { return read(r, msgp.ReadUint32Bytes, (*msgp.Reader).ReadUint32) }

// Uint64 reads an integer that is not negative.
func (r *Reader) Uint64() uint64 { return read(r, msgp.ReadUint64Bytes, (*msgp.Reader).ReadUint64) }

// read takes one value, with whichever of msgp's two functions fits the Reader's source.
func read[T any](r *Reader, fromBytes func([]byte) (T, []byte, error), fromStream func(*msgp.Reader) (T, error)) T {
	var value, zero T
	switch {
	case r.err != nil:
	case r.stream != nil:
		value, r.err = fromStream(r.stream)
	default:
		value, r.data, r.err = fromBytes(r.data)
	}
	if r.err != nil {
		return zero
	}
	return value
}
