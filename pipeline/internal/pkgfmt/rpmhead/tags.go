package rpmhead

// Tags of the signature header.
const (
	sigRegion          = 62
	SigHeaderDSA       = 267
	SigHeaderRSA       = 268
	SigHeaderSHA1      = 269
	SigLongSize        = 270
	SigLongArchiveSize = 271
	SigHeaderSHA256    = 273
	SigOpenPGP         = 278
	SigReservedV6      = 999
	SigSize            = 1000
	SigWholeRSA        = 1002
	SigMD5             = 1004
	SigWholeDSA        = 1005
	SigWholePGP5       = 1006
	SigArchiveSize     = 1007
	SigReserved        = 1008
)

// Tags of the main header.
const (
	tagRegion            = 63
	TagName              = 1000
	TagVersion           = 1001
	TagRelease           = 1002
	TagEpoch             = 1003
	TagSummary           = 1004
	TagDescription       = 1005
	TagBuildTime         = 1006
	TagBuildHost         = 1007
	TagSize              = 1009
	TagVendor            = 1011
	TagLicense           = 1014
	TagPackager          = 1015
	TagGroup             = 1016
	TagURL               = 1020
	TagArch              = 1022
	TagFileSizes         = 1028
	TagFileModes         = 1030
	TagFileDigests       = 1035
	TagFileLinkTos       = 1036
	TagFileFlags         = 1037
	TagSourceRPM         = 1044
	TagArchiveSize       = 1046
	TagRequireFlags      = 1048
	TagRequireName       = 1049
	TagRequireVersion    = 1050
	TagChangelogTime     = 1080
	TagChangelogName     = 1081
	TagChangelogText     = 1082
	TagSourcePackage     = 1106
	TagDirIndexes        = 1116
	TagBaseNames         = 1117
	TagDirNames          = 1118
	TagPayloadCompressor = 1125
	TagPayloadFlags      = 1126
	TagLongSize          = 5009
	TagPayloadSHA256     = 5092
)
