package spec

// Decode reads one file, with the checks that a schema can make too.
var Decode = decode
