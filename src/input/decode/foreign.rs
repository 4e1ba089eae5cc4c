//! Formats that are not text. Counting their bytes as lines would give an answer that looks right
//! and means nothing.

/// The length of a tar header. Every other format is recognised in fewer bytes.
pub const TAR_HEADER: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum ForeignFormat {
    Utf32,
    Zip,
    Tar,
    SevenZip,
    Rar,
    Lzma,
    Lzip,
    Compress,
    Snappy,
    Parquet,
    Arrow,
    Avro,
    Sqlite,
    DuckDb,
    Workbook,
}

impl ForeignFormat {
    pub fn of(head: &[u8]) -> Option<Self> {
        // Where a magic number is a readable word, a byte that no text has must follow it.
        let is_binary = |byte: &u8| matches!(byte, 1..=8 | 0x0e..=0x1a | 0x1c);
        Some(match head {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Self::Utf32,
            // The second pattern is an archive with no member, and the third the first part of a split one.
            [b'P', b'K', 3, 4, ..]
            | [b'P', b'K', 5, 6, 0, 0, ..]
            | [b'P', b'K', 7, 8, b'P', b'K', ..] => Self::Zip,
            _ if is_tar(head) => Self::Tar,
            [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => Self::SevenZip,
            [b'R', b'a', b'r', b'!', 0x1a, 7, ..] => Self::Rar,
            // The usual properties come first, then the sizes of the dictionary and the content.
            [0x5d, 0, 0, _, _, _, _, _, _, _, _, 0, 0, 0, ..]
            | [0x5d, 0, _, _, _, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, ..] => Self::Lzma,
            [b'L', b'Z', b'I', b'P', 1, ..] => Self::Lzip,
            [0x1f, 0x9d, 0x89..=0x90, ..] => Self::Compress,
            _ if head.starts_with(b"\xff\x06\0\0sNaPpY") => Self::Snappy,
            [b'P', b'A', b'R', b'1', next, ..] if is_binary(next) => Self::Parquet,
            // An encrypted file starts with the length of a page's header, or with a page that is not encrypted.
            [b'P', b'A', b'R', b'E', _, _, 0, 0, ..] | [b'P', b'A', b'R', b'E', 0x15, ..] => {
                Self::Parquet
            }
            _ if head.starts_with(b"ARROW1\0\0") || head.starts_with(b"FEA1\0\0\0\0") => {
                Self::Arrow
            }
            // An Arrow stream has no magic number, only these four bytes before the length of its first message.
            [0xff, 0xff, 0xff, 0xff, _, _, _, 0, _, 0, 0, 0, ..] => Self::Arrow,
            [b'O', b'b', b'j', 1, count, ..] if is_binary(count) => Self::Avro,
            _ if head.starts_with(b"SQLite format 3\0") => Self::Sqlite,
            [_, _, _, _, _, _, _, _, b'D', b'U', b'C', b'K', _, 0, 0, 0, ..] => Self::DuckDb,
            [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1, ..] => Self::Workbook,
            _ => return None,
        })
    }

    /// Returns a description of the format, and advice on how to get its text.
    pub fn describe(self) -> [&'static str; 2] {
        match self {
            Self::Utf32 => ["UTF-32", "pipe it through `iconv -f UTF-32 -t UTF-8`"],
            Self::Zip => [
                "a zip archive or a workbook",
                "pipe it through `unzip -p`, or save the sheet as CSV",
            ],
            Self::Tar => ["a tar archive", "unpack it, or pipe in `tar -xOf FILE`"],
            Self::SevenZip => ["a 7z archive", "unpack it, or pipe in `7z x -so FILE`"],
            Self::Rar => ["a RAR archive", "unpack it, or pipe in `unrar p -inul FILE`"],
            Self::Lzma => ["compressed with lzma", "pipe it through `xz -dc`"],
            Self::Lzip => ["compressed with lzip", "pipe it through `lzip -dc`"],
            Self::Compress => ["packed with compress", "pipe it through `gzip -dc`"],
            Self::Snappy => ["compressed with Snappy", "pipe it through `snzip -dc`"],
            Self::Parquet => [
                "a Parquet file",
                "pipe in `linemill select -f COLUMNS --format csv FILE`, with --csv",
            ],
            Self::Arrow => ["an Arrow file", "write it as CSV with `pyarrow.csv.write_csv`"],
            Self::Avro => ["an Avro file", "pipe in `avro-tools tojson FILE`, with --json"],
            Self::Sqlite => [
                "an SQLite database",
                "pipe in `sqlite3 -csv -header FILE 'select * from TABLE'`, with --csv",
            ],
            Self::DuckDb => {
                ["a DuckDB database", "pipe in `duckdb -csv FILE 'from TABLE'`, with --csv"]
            }
            Self::Workbook => ["an old Excel workbook or Office document", "save the sheet as CSV"],
        }
    }
}

/// Recognises a tar header by its octal checksum, because the oldest tar format has no magic number.
pub fn is_tar(head: &[u8]) -> bool {
    let Some(header) = head.get(..TAR_HEADER).filter(|header| header[500..].contains(&0)) else {
        return false;
    };
    let field = &header[148..156];
    let sum = |bytes: &[u8]| bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>();
    let digits = str::from_utf8(field).unwrap_or_default().trim_matches([' ', '\0']);
    // The checksum counts its own field as blanks.
    u32::from_str_radix(digits, 8) == Ok(sum(header) - sum(field) + sum(&[b' '; 8]))
}
