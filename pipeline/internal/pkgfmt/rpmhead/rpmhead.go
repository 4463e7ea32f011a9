// Package rpmhead reads and encodes the headers of an rpm.
package rpmhead

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
)

// Magic is how an rpm starts.
const Magic = "\xed\xab\xee\xdb"

const (
	headerMagic    = "\x8e\xad\xe8\x01\x00\x00\x00\x00"
	leadSize       = 96
	indexEntrySize = 16
	// rpm's own limits.
	maxHeaderTags = 0xffff
	maxHeaderData = 256 << 20
)

// The types of a header's values.
const (
	typeInt16       = 3
	typeInt32       = 4
	typeInt64       = 5
	typeString      = 6
	typeBinary      = 7
	typeStringArray = 8
	typeI18NString  = 9
)

// ErrDamaged says that a header does not hold together.
var ErrDamaged = errors.New("the rpm's header is damaged")

// A Value is one tag's data, as stored.
type Value struct {
	kind, count uint32
	Data        []byte
}

// width is the size and alignment of one element; strings count by the byte.
func (v Value) width() int {
	switch v.kind {
	case typeInt16:
		return 2
	case typeInt32:
		return 4
	case typeInt64:
		return 8
	}
	return 1
}

func (v Value) isText() bool {
	return v.kind == typeString || v.kind == typeStringArray || v.kind == typeI18NString
}

// String makes a value of one string.
func String(text string) Value { return Value{typeString, 1, []byte(text + "\x00")} }

// Strings makes an array of strings.
func Strings(texts ...string) Value {
	return Value{typeStringArray, uint32(len(texts)), []byte(strings.Join(texts, "\x00") + "\x00")}
}

// Binary makes a value of bytes.
func Binary(data []byte) Value { return Value{typeBinary, uint32(len(data)), data} }

// Int32s makes an array of integers.
func Int32s(numbers ...uint32) Value {
	v := Value{kind: typeInt32, count: uint32(len(numbers))}
	for _, number := range numbers {
		v.Data = binary.BigEndian.AppendUint32(v.Data, number)
	}
	return v
}

// Tags maps a header's tags to their values.
type Tags map[uint32]Value

// A Header is either of the two tag tables at the start of an rpm.
type Header struct {
	Tags
	// Raw is the header as it was read.
	Raw []byte
}

// A Head is all of an rpm that comes before the payload.
type Head struct {
	Lead            []byte
	Signature, Main *Header
	// Start is the offset of the main header.
	Start int64
}

// Read reads up to the payload.
func Read(file io.Reader) (head Head, err error) {
	head.Lead = make([]byte, leadSize)
	if _, err = io.ReadFull(file, head.Lead); err != nil {
		return Head{}, err
	}
	if head.Signature, err = ReadHeader(file); err != nil {
		return Head{}, err
	}
	pad := padding(len(head.Signature.Raw), 8)
	if _, err = io.ReadFull(file, pad); err != nil {
		return Head{}, err
	}
	head.Start = int64(leadSize + len(head.Signature.Raw) + len(pad))
	head.Main, err = ReadHeader(file)
	return head, err
}

func padding(size, alignment int) []byte { return make([]byte, (alignment-size%alignment)%alignment) }

// ReadHeader reads one header, and none of the padding after it.
func ReadHeader(file io.Reader) (*Header, error) {
	intro := make([]byte, 16)
	if _, err := io.ReadFull(file, intro); err != nil {
		return nil, err
	}
	count, size := int(binary.BigEndian.Uint32(intro[8:])), int(binary.BigEndian.Uint32(intro[12:]))
	if string(intro[:8]) != headerMagic || count > maxHeaderTags || size > maxHeaderData {
		return nil, ErrDamaged
	}
	// The buffer grows with what arrives, so a false size costs no memory.
	raw := bytes.NewBuffer(slices.Grow(intro, min(count*indexEntrySize+size, 1<<20)+bytes.MinRead))
	if _, err := io.CopyN(raw, file, int64(count*indexEntrySize+size)); err != nil {
		return nil, err
	}
	h := &Header{Raw: raw.Bytes(), Tags: make(Tags, count)}
	entries, data := h.Raw[len(intro):][:count*indexEntrySize], h.Raw[len(h.Raw)-size:]
	for entry := range slices.Chunk(entries, indexEntrySize) {
		number := func(i int) uint32 { return binary.BigEndian.Uint32(entry[4*i:]) }
		v, offset := Value{kind: number(1), count: number(3)}, int(number(2))
		if offset > size {
			return nil, ErrDamaged
		}
		length := int(v.count) * v.width()
		if v.isText() {
			length = stringsLength(data[offset:], v.count)
		}
		if length < 0 || length > size-offset {
			return nil, ErrDamaged
		}
		v.Data = data[offset : offset+length]
		h.Tags[number(0)] = v
	}
	return h, nil
}

// stringsLength returns the size of count strings that end in NUL, or -1.
func stringsLength(data []byte, count uint32) int {
	length := 0
	for range count {
		end := bytes.IndexByte(data[length:], 0)
		if end < 0 {
			return -1
		}
		length += end + 1
	}
	return length
}

// Texts returns a tag's strings, or nil if it has none.
func (t Tags) Texts(tag uint32) []string {
	v := t[tag]
	if !v.isText() {
		return nil
	}
	texts := make([]string, 0, v.count)
	for text := range bytes.SplitSeq(v.Data, []byte{0}) {
		texts = append(texts, string(text))
	}
	return texts[:v.count]
}

// Text returns a tag's first string, or "".
func (t Tags) Text(tag uint32) string { return first(t.Texts(tag)) }

// Numbers returns a tag's integers, or nil if it has none.
func (t Tags) Numbers(tag uint32) []int64 {
	v := t[tag]
	if v.width() == 1 {
		return nil
	}
	numbers := make([]int64, 0, v.count)
	for element := range slices.Chunk(v.Data, v.width()) {
		var number int64
		for _, b := range element {
			number = number<<8 | int64(b)
		}
		numbers = append(numbers, number)
	}
	return numbers
}

// Number returns a tag's first integer, or 0.
func (t Tags) Number(tag uint32) int64 { return first(t.Numbers(tag)) }

func first[T any](list []T) (element T) {
	if len(list) > 0 {
		element = list[0]
	}
	return element
}

// Has reports whether a tag holds anything.
func (t Tags) Has(tag uint32) bool { return t[tag].count > 0 }

// SetSize stores a size under the tag for its width.
func (t Tags) SetSize(tag32, tag64 uint32, size int64) {
	delete(t, tag32)
	if size < math.MaxUint32 {
		t[tag32] = Int32s(uint32(size))
	} else {
		t[tag64] = Value{typeInt64, 1, binary.BigEndian.AppendUint64(nil, uint64(size))}
	}
}

// Extend appends to an array.
func (t Tags) Extend(tag uint32, more Value) {
	t[tag] = Value{more.kind, t[tag].count + more.count, slices.Concat(t[tag].Data, more.Data)}
}

// EncodeMain returns the tags as a main header.
func (t Tags) EncodeMain() []byte { return t.encode(tagRegion) }

// EncodeSignature returns the tags as a signature header, padded as the main header needs.
func (t Tags) EncodeSignature() []byte {
	encoded := t.encode(sigRegion)
	return append(encoded, padding(len(encoded), 8)...)
}

// encode lays the tags out as one new region, which is what signatures cover.
func (t Tags) encode(region uint32) []byte {
	var entries, data []byte
	for _, tag := range slices.Sorted(maps.Keys(t)) {
		if tag == region {
			continue
		}
		v := t[tag]
		data = append(data, padding(len(data), v.width())...)
		entries = append(entries, Int32s(tag, v.kind, uint32(len(data)), v.count).Data...)
		data = append(data, v.Data...)
	}
	count := uint32(len(entries)/indexEntrySize + 1)
	opening := Int32s(region, typeBinary, uint32(len(data)), indexEntrySize).Data
	data = append(data, Int32s(region, typeBinary, -(count*indexEntrySize), indexEntrySize).Data...)
	return slices.Concat([]byte(headerMagic), Int32s(count, uint32(len(data))).Data, opening, entries, data)
}
