//! An independent reader for the tests, which follows `docs/tally-format.md` and shares no code with the real reader.
//! It panics at anything that the page does not allow.

use std::ops::Range;

use crate::agg::PositionedCount;

const BILLION: i128 = 1_000_000_000;

pub struct DecodedTally {
    pub options: Vec<String>,
    pub span: u64,
    pub entries: Vec<(Vec<u8>, PositionedCount)>,
    /// The sum of each entry in units of the 18th place, if the tally has sums.
    pub sums: Vec<i128>,
    /// The range of each part that has a checksum, and the `place` that the checksum also covers.
    pub parts: Vec<(Range<usize>, u64)>,
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |high, &byte| high << 8 | usize::from(byte))
}

fn varint(bytes: &mut &[u8]) -> usize {
    let length = 1 + bytes.iter().position(|&byte| byte < 0x80).unwrap();
    let groups = bytes.split_off(..length).unwrap().iter();
    groups.rev().fold(0, |high, &byte| high << 7 | usize::from(byte & 0x7f))
}

pub fn checksum(part: &[u8], place: u64) -> [u8; 4] {
    crc32c::crc32c(&[&place.to_le_bytes(), &part[4..]].concat()).to_le_bytes()
}

pub fn decode(file: &[u8]) -> DecodedTally {
    let (u32_at, u64_at) =
        (|at: usize| number(&file[at..at + 4]), |at: usize| number(&file[at..at + 8]));
    let footer = file.len() - 72;
    assert_eq!(file[..8], [0xf7, 0x4c, 0x4d, 0x54, 0x00, 0xfa, 0x1a, 0x91]);
    assert!(file[footer + 64..].iter().eq(file[..8].iter().rev()));

    let (mut at, blocks, mut options) = (24, 24 + u32_at(20), Vec::new());
    while at < blocks {
        options.push(String::from_utf8(file[at + 4..][..u32_at(at)].to_vec()).unwrap());
        at += 4 + u32_at(at);
    }
    let mut parts = vec![(8..16, 8), (16..blocks, 16), (footer..footer + 64, footer as u64)];

    let index = footer - 128 * u64_at(footer + 8);
    let (mut entries, mut missing, mut starts) =
        (Vec::<(Vec<u8>, PositionedCount)>::new(), 0, Vec::new());
    let (has_sums, mut sums) =
        (options.iter().any(|option| option.starts_with("--sum=")), Vec::new());
    while at < index {
        let [packed, count, shared, rest, counts, width] =
            [1, 2, 3, 4, 5, 6].map(|n| u32_at(at + 4 * n));
        let content = zstd::decode_all(&file[at + 28..][..packed]).unwrap();
        assert!(content.len().max(28 + packed) <= u32_at(footer + 4));
        let mut suffixes = &content[..];
        let [mut shared, mut rest, mut counts, planes] =
            [shared, rest, counts, width * count].map(|size| suffixes.split_off(..size).unwrap());
        if count == 0 {
            missing -= suffixes.len();
            entries.last_mut().unwrap().0.extend(suffixes);
        } else {
            starts.push((at, entries.len()));
        }
        for row in 0..count {
            assert_eq!(missing, 0);
            let previous: &[u8] = if row == 0 { &[] } else { &entries.last().unwrap().0 };
            let (start, rest) = (&previous[..varint(&mut shared)], varint(&mut rest));
            let suffix = suffixes.split_off(..rest.min(suffixes.len())).unwrap();
            missing = rest - suffix.len();
            let first =
                number(&Vec::from_iter((0..width).map(|plane| planes[plane * count + row])));
            let seen = PositionedCount { count: varint(&mut counts) as u64, first: first as u64 };
            if has_sums {
                let [low, high, stored] = [(); 3].map(|()| varint(&mut counts) as i128);
                let zigzag = high << 64 | low;
                let floor = if zigzag % 2 == 0 { zigzag / 2 } else { -(zigzag + 1) / 2 };
                let fraction = if stored < BILLION { stored * BILLION } else { stored - BILLION };
                assert!(
                    fraction < BILLION * BILLION && (fraction % BILLION == 0) == (stored < BILLION)
                );
                sums.push(floor * BILLION * BILLION + fraction);
            }
            entries.push(([start, suffix].concat(), seen));
        }
        parts.push((at..at + 28 + packed, at as u64));
        at += 28 + packed;
    }
    assert_eq!(u32_at(12), 1 + usize::from(sums.iter().any(|sum| sum % BILLION != 0)));
    assert_eq!((at, missing, index + 128 * starts.len()), (index, 0, footer));

    for (fence, (block, entry)) in starts.into_iter().enumerate() {
        let (at, mut prefix) = (index + 128 * fence, entries[entry].0.clone());
        assert_eq!((u64_at(at + 4), usize::from(file[at + 12])), (block, prefix.len().min(116)));
        prefix.resize(115, 0);
        assert_eq!(file[at + 13..at + 128], prefix);
        parts.push((at..at + 128, fence as u64));
    }
    for (part, place) in parts.iter().cloned() {
        assert_eq!(file[part.clone()][..4], checksum(&file[part], place));
    }

    let counts = || entries.iter().map(|(_, seen)| seen.count as usize);
    let lengths = || entries.iter().map(|(key, _)| key.len());
    let once = counts().filter(|&count| count == 1).count();
    let figures =
        [counts().sum(), entries.len(), once, lengths().sum(), lengths().max().unwrap_or(0)];
    assert_eq!([24, 32, 40, 48, 56].map(|field| u64_at(footer + field)), figures);
    DecodedTally { options, span: u64_at(footer + 16) as u64, entries, sums, parts }
}
