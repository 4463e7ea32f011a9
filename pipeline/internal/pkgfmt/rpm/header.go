package rpm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	rpmutils "github.com/sassoftware/go-rpmutils"
)

// Magic is how an rpm starts.
const Magic = "\xed\xab\xee\xdb"

const (
	headerMagic    = "\x8e\xad\xe8\x01\x00\x00\x00\x00"
	leadSize       = 96
	introSize      = 16
	indexEntrySize = 16
)

// The two headers of an rpm reuse tag numbers, so rpmutils adds this to the signature header's from 1000 up.
const signatureBase = rpmutils.SIG_SIZE - 1000

// Tags that rpmutils has no name for.
const (
	sigOpenPGP       = 278
	sigReservedV6    = 999
	sigPGP5          = signatureBase + 1006
	tagSourcePackage = 1106
	tagPayloadFlags  = 1126
)

var errDamaged = errors.New("the rpm's header is damaged")

// A head is all of an rpm that comes before the payload.
type head struct {
	*rpmutils.RpmHeader
	// lead, signature and main are the three parts as they were read.
	lead, signature, main []byte
}

// readHead reads up to the payload.
func readHead(file io.Reader) (head, error) {
	in := &recorder{in: file}
	parsed, err := rpmutils.ReadHeader(in)
	// The library's errors do not tell a failed read from a bad header.
	switch {
	case err != nil && in.err != nil:
		return head{}, in.err
	case err != nil:
		return head{}, errDamaged
	}
	raw, start := in.seen, parsed.GetRange().Start
	return head{parsed, raw[:leadSize], raw[leadSize:start], raw[start:]}, nil
}

// A recorder keeps what was read through it, and the error that ended the reading.
type recorder struct {
	in   io.Reader
	seen []byte
	err  error
}

func (r *recorder) Read(buffer []byte) (n int, err error) {
	n, r.err = r.in.Read(buffer)
	r.seen = append(r.seen, buffer[:n]...)
	return n, r.err
}

// The accessors return nothing for a tag that is absent, or of another type.

func (h head) texts(tag int) []string {
	texts, _ := h.GetStrings(tag)
	return texts
}

func (h head) numbers(tag int) []uint64 {
	numbers, _ := h.GetUint64s(tag)
	return numbers
}

func (h head) binary(tag int) []byte {
	data, _ := h.GetBytes(tag)
	return data
}

func (h head) text(tag int) string { return at(h.texts(tag), 0) }

func (h head) number(tag int) int64 { return int64(at(h.numbers(tag), 0)) }

// at returns an element of one of several parallel arrays, or zero if that one is short.
func at[T any](list []T, i int) (element T) {
	if i >= 0 && i < len(list) {
		element = list[i]
	}
	return element
}

// A table is a header that can be changed and encoded again, which rpmutils has
// no way to do. Its keys are rpmutils' tag numbers.
type table map[int]value

// A value is one tag's data, as stored.
type value struct {
	kind, count uint32
	data        []byte
}

// widths has the size and alignment of an element of each type that is not a string.
var widths = map[uint32]int{
	rpmutils.RPM_NULL_TYPE: 0, rpmutils.RPM_CHAR_TYPE: 1, rpmutils.RPM_INT8_TYPE: 1, rpmutils.RPM_BIN_TYPE: 1,
	rpmutils.RPM_INT16_TYPE: 2, rpmutils.RPM_INT32_TYPE: 4, rpmutils.RPM_INT64_TYPE: 8,
}

func (h head) mainTable() table { return decodeTable(h.main, 0) }

func (h head) signatureTable() table { return decodeTable(h.signature, signatureBase) }

// decodeTable checks no bounds, as rpmutils has done that.
func decodeTable(raw []byte, base int) table {
	dataStart := introSize + indexEntrySize*int(binary.BigEndian.Uint32(raw[len(headerMagic):]))
	t := table{}
	for entry := range slices.Chunk(raw[introSize:dataStart], indexEntrySize) {
		field := func(i int) uint32 { return binary.BigEndian.Uint32(entry[4*i:]) }
		tag, kind, data, count := int(field(0)), field(1), raw[dataStart+int(field(2)):], field(3)
		width, fixed := widths[kind]
		length := width * int(count)
		if !fixed {
			for range count {
				length += bytes.IndexByte(data[length:], 0) + 1
			}
		}
		if tag >= 1000 {
			tag += base
		}
		t[tag] = value{kind, count, data[:length]}
	}
	return t
}

func stringValue(text string) value { return value{rpmutils.RPM_STRING_TYPE, 1, []byte(text + "\x00")} }

func stringsValue(texts ...string) value {
	return value{rpmutils.RPM_STRING_ARRAY_TYPE, uint32(len(texts)), []byte(strings.Join(texts, "\x00") + "\x00")}
}

func binaryValue(data []byte) value { return value{rpmutils.RPM_BIN_TYPE, uint32(len(data)), data} }

func int32sValue(numbers ...uint32) value {
	return value{rpmutils.RPM_INT32_TYPE, uint32(len(numbers)), bigEndian(numbers...)}
}

func bigEndian(numbers ...uint32) (data []byte) {
	for _, number := range numbers {
		data = binary.BigEndian.AppendUint32(data, number)
	}
	return data
}

// setSize stores a size under the tag for its width.
func (t table) setSize(tag32, tag64 int, size int64) {
	delete(t, tag32)
	if size < math.MaxUint32 {
		t[tag32] = int32sValue(uint32(size))
	} else {
		t[tag64] = value{rpmutils.RPM_INT64_TYPE, 1, binary.BigEndian.AppendUint64(nil, uint64(size))}
	}
}

// extend appends to an array.
func (t table) extend(tag int, more value) {
	t[tag] = value{more.kind, t[tag].count + more.count, slices.Concat(t[tag].data, more.data)}
}

func (t table) encodeMain() []byte { return t.encode(rpmutils.RPMTAG_HEADERIMMUTABLE, 0) }

// encodeSignature includes the padding that comes before the main header.
func (t table) encodeSignature() []byte {
	return padded(t.encode(rpmutils.RPMTAG_HEADERSIGNATURES, signatureBase), 8)
}

// encode lays the tags out as one new region, which is what signatures cover.
func (t table) encode(region, base int) []byte {
	var entries, data []byte
	for _, tag := range slices.Sorted(maps.Keys(t)) {
		if tag == region {
			continue
		}
		v := t[tag]
		if tag >= 1000 {
			tag -= base
		}
		data = padded(data, max(1, widths[v.kind]))
		entries = append(entries, bigEndian(uint32(tag), v.kind, uint32(len(data)), v.count)...)
		data = append(data, v.data...)
	}
	count := uint32(len(entries)/indexEntrySize + 1)
	opening := bigEndian(uint32(region), rpmutils.RPM_BIN_TYPE, uint32(len(data)), indexEntrySize)
	data = append(data, bigEndian(uint32(region), rpmutils.RPM_BIN_TYPE, -(count*indexEntrySize), indexEntrySize)...)
	return slices.Concat([]byte(headerMagic), bigEndian(count, uint32(len(data))), opening, entries, data)
}

// padded appends zeros up to a multiple of alignment, which is a power of two.
func padded(data []byte, alignment int) []byte {
	return append(data, make([]byte, -len(data)&(alignment-1))...)
}
