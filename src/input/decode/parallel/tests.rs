use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::helpers::{HelperShare, Helpers};
use super::index::GzipIndex;
use super::packed::PackedFile;
use super::reader::ParallelDecoder;
use crate::context::Context;
use crate::format::Framing;
use crate::input::decode::budget::Compression;
use crate::input::decode::decoder::{DecoderOrigin, DecoderPriority};
use crate::input::header::spec::HeaderSpec;
use crate::input::info::{Detection, SourceInfo};
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::read::ReadAt;
use crate::notice::Notice;
use crate::sys::MIB;
use crate::testing::compress::{CODECS, compress, compress_in_blocks, compress_in_members};

impl ReadAt for Vec<u8> {
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<()> {
        self.get(offset as usize..).unwrap_or_default().read_exact(into)
    }
}

/// A file in memory, which one thread both reads and helps with, in an order that a seed decides.
struct DecodeRig {
    layout: InputLayout,
    file: Arc<PackedFile>,
    index: Option<GzipIndex>,
}

#[derive(Debug, Default)]
struct DecodeOutcome {
    text: Vec<u8>,
    error: Option<String>,
    notices: Vec<Notice>,
    helps: usize,
    has_started_over: bool,
}

impl DecodeRig {
    fn new(bytes: &[u8], segment_size: usize) -> Self {
        let mut context = Context::for_tests();
        (context.tuning.block_size, context.tuning.segment_size) = (200, segment_size);
        let layout = InputLayout::new(&context, Framing::LINES, HeaderSpec::default(), false);
        let detects = Detection { compression: true, tallies: true, ..Detection::default() };
        let info =
            SourceInfo { name: InputName::Reader, detects, index: 0, header: Default::default() };
        let compression @ Compression::Packed { codec, .. } = Compression::of(bytes) else {
            panic!()
        };
        // Standard input may be a file that is read from the middle.
        let (range, bytes) = (3..3 + bytes.len() as u64, Arc::new([b"abc", bytes].concat()));
        let (origin, memory) = (DecoderOrigin::new(&layout, &info), compression.memory());
        Self {
            layout,
            file: Arc::new(PackedFile { origin, bytes, range, codec, memory }),
            index: None,
        }
    }

    fn notices(&self) -> Vec<Notice> {
        self.layout.input_notices.list().into_keys().collect()
    }

    fn in_order(&self) -> DecodeOutcome {
        let mut text = Vec::new();
        let error = self.file.text_from(self.file.range.start).decoder.read_to_end(&mut text).err();
        DecodeOutcome {
            text,
            error: error.map(|it| it.to_string()),
            notices: self.notices(),
            ..DecodeOutcome::default()
        }
    }

    fn with_helpers(&self, seed: u64) -> DecodeOutcome {
        let (mut random, mut decoded) = (Rng::with_seed(seed), DecodeOutcome::default());
        let (context, progress) = (&self.layout.context, Arc::<AtomicU64>::default());
        let (budget, [helpers, text]) =
            (context.budget.available(), [1 + seed as usize % 3, 400 << (seed % 7)]);
        let share = HelperShare { helpers, windows: helpers * self.file.memory, text };
        let helpers = Helpers::new(context, share);
        let mut decoder =
            ParallelDecoder::new(self.file.clone(), &helpers, self.index.clone(), progress.clone());
        loop {
            while random.bool() && helpers.help() {
                decoded.helps += 1;
            }
            let mut piece = vec![0; random.usize(1..500)];
            match decoder.read(&mut piece) {
                Ok(0) => {
                    break assert_eq!(
                        progress.load(Relaxed),
                        self.file.range.end - self.file.range.start
                    );
                }
                Ok(read) => decoded.text.extend(&piece[..read]),
                Err(cause) => {
                    assert!(decoder.read(&mut piece).is_err());
                    break decoded.error = Some(cause.to_string());
                }
            }
        }
        decoded.has_started_over = decoder.priority == DecoderPriority::Alone;
        drop((decoder, helpers));
        assert_eq!(context.budget.available(), budget);
        DecodeOutcome { notices: self.notices(), ..decoded }
    }
}

/// Checks that helpers change nothing about the outcome of decoding `bytes`, and returns their outcome.
#[track_caller]
fn compare(bytes: &[u8], seed: u64) -> DecodeOutcome {
    let rig = || DecodeRig::new(bytes, [100, 700, 3000][seed as usize % 3]);
    let (expected, decoded) = (rig().in_order(), rig().with_helpers(seed));
    assert_eq!(
        (&decoded.error, &decoded.notices),
        (&expected.error, &expected.notices),
        "seed {seed}"
    );
    // A decoder drops the text of the step that fails, so how much comes before an error depends on the reads.
    let common = if expected.error.is_some() {
        decoded.text.len().min(expected.text.len())
    } else {
        usize::MAX
    };
    assert!(decoded.text.iter().take(common).eq(expected.text.iter().take(common)), "seed {seed}");
    decoded
}

fn some_text(lines: u64) -> Vec<u8> {
    let mut random = Rng::with_seed(lines);
    (0..lines).flat_map(|_| format!("line {}\n", random.u32(..5000)).into_bytes()).collect()
}

/// Returns `text` in each codec as members, and as blocks where those can be decoded alone.
fn forms(text: &[u8], piece: usize) -> Vec<Vec<u8>> {
    let (first, second) = text.split_at(text.len() / 2);
    let streams =
        |codec| [first, second].map(|half| compress_in_blocks(codec, half, piece)).concat();
    let members = CODECS.map(|codec| compress_in_members(codec, text, piece));
    members.into_iter().chain(["xz", "bzip2"].map(streams)).collect()
}

#[test]
fn helpers_decode_the_members_and_blocks_of_every_codec() {
    let text = some_text(1500);
    for (form, bytes) in [150, 1100].into_iter().flat_map(|piece| forms(&text, piece)).enumerate() {
        for seed in 0..12 {
            let decoded = compare(&bytes, seed);
            assert!(decoded.text == text && !decoded.has_started_over, "form {form}, seed {seed}");
            assert!(decoded.helps > 0 || seed % 3 == 0, "form {form}, seed {seed}");
        }
    }
}

#[test]
fn a_file_that_is_cut_or_damaged_anywhere_fails_in_the_same_words() {
    for sound in forms(&some_text(60), 130) {
        for at in 10..sound.len() {
            let mut damaged = sound.clone();
            damaged[at] ^= 1 << (at % 8);
            compare(&damaged, at as u64);
            compare(&sound[..at], at as u64);
        }
    }
}

#[test]
fn padding_other_codecs_empty_members_and_stray_bytes_may_come_between_members() {
    let bgzf = |text: &[u8]| {
        let builder = flate2::GzBuilder::new().extra(b"BC\x02\0\0\0".as_slice());
        let mut encoder = builder.write(Vec::new(), Default::default());
        encoder.write_all(text).and_then(|()| encoder.finish()).unwrap()
    };
    let text = some_text(70);
    let mut parts = Vec::from_iter(
        CODECS.iter().flat_map(|codec| [compress(codec, &text), compress(codec, b"")]),
    );
    parts.extend([bgzf(&text), bgzf(b""), b"\x50\x2a\x4d\x18\x02\0\0\0ab".into()]);
    parts.extend(["xz", "bzip2"].map(|codec| compress_in_blocks(codec, &text, 300)));
    let members = parts.len();
    parts.extend([vec![0; 1], vec![0; 100], b"stray".into()]);
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let usual = &parts[random.usize(..members)];
        let next = |_| if random.u8(..3) > 0 { usual } else { &parts[random.usize(..parts.len())] };
        compare(
            &Vec::from_iter([usual].into_iter().chain((0..8).map(next)).flatten().copied()),
            seed,
        );
    }
    assert_eq!(compare(&bgzf(&text).repeat(9), 1).notices, [Notice::CutBgzf]);
}

#[test]
fn members_that_are_only_stored_within_a_member_are_not_taken_for_its_neighbours() {
    let inner = |codec| compress_in_members(codec, &some_text(300), 200);
    let mut stored = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    stored.write_all(&inner("gzip")).unwrap();
    let skipped = inner("zstd");
    let skippable =
        [b"\x50\x2a\x4d\x18", &(skipped.len() as u32).to_le_bytes()[..], &skipped].concat();
    for (codec, outer) in [("gzip", stored.finish().unwrap()), ("zstd", skippable)] {
        let bytes = [inner(codec), outer].concat().repeat(3);
        for seed in 0..30 {
            assert_eq!(compare(&bytes, seed).error, None);
        }
    }
}

#[test]
fn a_mark_within_a_bzip2_block_makes_a_single_decoder_start_over() {
    // A block lists the bytes that it uses in words of 16 bits, and these bytes make three words spell the mark.
    let used = |group: u8, word: u16| {
        (0..16).filter(move |bit| word << bit >= 0x8000).map(move |bit| 16 * group + bit)
    };
    let bytes = Vec::from_iter(used(2, 0x5926).chain(used(3, 0x5359)).chain([0x70, 0x90, 0xf0]));
    let text =
        [some_text(200)[..1000].to_vec(), bytes.repeat(100)[..1000].to_vec(), some_text(300)]
            .concat();
    for seed in 0..5 {
        let decoded = compare(&compress_in_blocks("bzip2", &text, 1000), seed);
        assert!(decoded.text == text && decoded.error.is_none() && decoded.has_started_over);
    }
}

#[test]
fn helpers_pause_within_a_bomb() {
    for codec in CODECS {
        let bytes =
            [compress(codec, b"a\n"), compress(codec, &vec![b'\n'; MIB]).repeat(3)].concat();
        assert_eq!(compare(&bytes, 4).text.len(), 2 + 3 * MIB);
    }
}

#[test]
fn a_later_window_is_refused_only_if_a_single_decoder_would_refuse_it() {
    let wide = |window_log| {
        let mut encoder = zstd::stream::write::Encoder::new(Vec::new(), 1).unwrap();
        encoder.window_log(window_log).unwrap();
        encoder
            .write_all(b"wide\n")
            .and_then(|()| encoder.flush())
            .and_then(|()| encoder.finish())
            .unwrap()
    };
    let narrow = compress_in_members("zstd", &some_text(300), 200);
    for (window_log, fits) in [(25, true), (26, false)] {
        let bytes = [&narrow[..], &wide(window_log), &narrow].concat();
        (0..9).for_each(|seed| assert_eq!(compare(&bytes, seed).error.is_none(), fits));
    }
}

#[test]
fn an_index_lets_helpers_decode_within_gzip_members() {
    let text = some_text(9000);
    let (long, short) =
        (compress_in_blocks("gzip", &text, 900), compress_in_members("gzip", &text[..999], 300));
    let mixed = [&long[..], &[0; 9], &short, &long, &compress("zstd", &text), &long].concat();
    for (seed, bytes) in [&long, &mixed].repeat(6).into_iter().enumerate() {
        let rig = DecodeRig { index: Some(GzipIndex::default()), ..DecodeRig::new(bytes, 2000) };
        let (expected, first, later) =
            (rig.in_order(), rig.with_helpers(seed as u64), rig.with_helpers(6));
        assert!(
            first.text == expected.text && later.text == expected.text && later.error.is_none()
        );
        assert!(later.helps > 20 && !later.has_started_over, "seed {seed}: {}", later.helps);
    }
}

#[test]
fn a_file_that_differs_from_its_index_never_passes_for_sound() {
    let sound = compress_in_blocks("gzip", &some_text(300), 400);
    let first = DecodeRig { index: Some(GzipIndex::default()), ..DecodeRig::new(&sound, 300) };
    let text = first.with_helpers(0).text;
    for at in 10..sound.len() {
        let mut damaged = sound.clone();
        damaged[at] ^= 1 << (at % 8);
        let rig = DecodeRig { index: first.index.clone(), ..DecodeRig::new(&damaged, 300) };
        let decoded = rig.with_helpers(at as u64);
        assert!(decoded.error.is_some() || decoded.text == text, "damaged at {at}");
    }
}
