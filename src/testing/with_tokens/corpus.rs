//! Random texts, and a naive model of their tokens and n-grams.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use unicode_segmentation::UnicodeSegmentation;

use crate::key::{Key, Tokens};
use crate::testing::setup::skewed;

const WORDS: [&str; 12] = [
    "a",
    "b",
    "A",
    "ab",
    "don't",
    "Straße",
    "STRASSE",
    "É",
    "1,000.5",
    "_",
    "月",
    "abababababababababab",
];

/// How the texts of a corpus are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CorpusSyntax {
    Lines,
    /// Lines, of which each word is a record.
    Words,
    /// JSON with the members `group`, `number` and `text`.
    Json,
}

#[derive(Clone, Copy, Debug)]
pub struct TokenChoices {
    pub syntax: CorpusSyntax,
    pub kind: Tokens,
    pub ngram: usize,
    pub folds: bool,
    pub trims: bool,
}

pub fn any_token_choices() -> impl Strategy<Value = TokenChoices> {
    use {
        CorpusSyntax::*,
        Tokens::{Blanks, Chars, Matches},
    };
    let kinds = &[
        Tokens::Words,
        Tokens::Words,
        Tokens::Words,
        Blanks,
        Blanks,
        Chars,
        Tokens::Lines,
        Matches,
    ];
    let ngrams = select(&[1, 1, 1, 2, 2, 3, 13, 256]);
    (
        select(&[Lines, Lines, Words, Json, Json]),
        select(kinds),
        ngrams,
        any::<bool>(),
        proptest::bool::weighted(0.2),
    )
        .prop_map(|(syntax, kind, ngram, folds, trims)| TokenChoices {
            syntax,
            kind,
            ngram: if syntax == Words { 1 } else { ngram },
            folds,
            trims,
        })
}

impl TokenChoices {
    pub fn key(self) -> Key {
        let key = match self.syntax {
            CorpusSyntax::Lines => Key::record().ngram(self.ngram as u64),
            CorpusSyntax::Words => Key::words(),
            CorpusSyntax::Json => Key::json().fields("text").ngram(self.ngram as u64),
        };
        let key = if self.kind == Tokens::Matches { key.regex("[ab]*") } else { key };
        key.tokens(self.kind).ignore_case(self.folds).trim(self.trims)
    }

    /// Returns each key of `text` with the offset of its first token.
    fn keys(self, text: &[u8]) -> Vec<(usize, Vec<u8>)> {
        let tokens: Vec<&[u8]> = match self.kind {
            Tokens::Words => {
                let words =
                    ByteSlice::utf8_chunks(text).flat_map(|chunk| chunk.valid().unicode_words());
                words.map(str::as_bytes).collect()
            }
            Tokens::Blanks => text.split(u8::is_ascii_whitespace).collect(),
            Tokens::Chars => text.char_indices().map(|(start, end, _)| &text[start..end]).collect(),
            Tokens::Lines => text.lines().collect(),
            Tokens::Matches => text.split(|byte| !b"ab".contains(byte)).collect(),
        };
        let normal = |token: &[u8]| {
            let token = if self.trims { token.trim_ascii() } else { token };
            if self.folds {
                token.to_ascii_lowercase().replace("ß", "ss").replace("É", "é")
            } else {
                token.to_vec()
            }
        };
        let tokens = tokens
            .into_iter()
            .map(|token| (token.as_ptr().addr() - text.as_ptr().addr(), normal(token)));
        let (offsets, tokens): (Vec<_>, Vec<_>) =
            tokens.filter(|(_, token)| !token.is_empty()).unzip();
        let joint: &[u8] = if self.kind == Tokens::Chars { b"" } else { b" " };
        offsets.into_iter().zip(tokens.windows(self.ngram).map(|ngram| ngram.join(joint))).collect()
    }
}

pub struct Document {
    pub file: usize,
    /// The record as it is printed.
    pub record: Vec<u8>,
    pub group: u8,
    pub number: u64,
    /// Each key with its position in all the files.
    pub keys: Vec<(u64, Vec<u8>)>,
}

/// What the model knows of one key.
#[derive(Clone, Copy)]
pub struct KeyFacts {
    pub count: u64,
    pub first: u64,
    pub sum: u64,
}

pub struct Corpus {
    pub files: Vec<Vec<u8>>,
    pub documents: Vec<Document>,
}

impl Corpus {
    /// Makes three files. Some texts are long, and many quote an earlier one.
    pub fn new(choices: TokenChoices, seed: u64) -> Self {
        let (mut random, mut corpus) =
            (Rng::with_seed(seed), Self { files: vec![Vec::new(); 3], documents: Vec::new() });
        let (mut texts, mut position) = (vec![Vec::new()], 0);
        let is_ascii = random.bool();
        for file in 0..corpus.files.len() {
            for _ in 0..random.usize(1..25) {
                let quoted = &texts[random.usize(..texts.len())];
                let mut text = if random.u8(..4) == 0 { quoted.clone() } else { Vec::new() };
                text.extend(any_text(&mut random, choices.syntax, is_ascii));
                let (group, number) = (random.u8(..3), random.u64(..9));
                let records = match choices.syntax {
                    CorpusSyntax::Lines => vec![(text.clone(), &text[..])],
                    CorpusSyntax::Words => text
                        .split(u8::is_ascii_whitespace)
                        .map(|word| (word.to_vec(), word))
                        .collect(),
                    CorpusSyntax::Json => {
                        let json = serde_json::json!({"group": group, "number": number, "text": text.to_str().unwrap()});
                        vec![(json.to_string().into(), &text[..])]
                    }
                };
                for (mut record, text) in records {
                    let keys = choices
                        .keys(text)
                        .into_iter()
                        .map(|(offset, key)| (position + offset as u64, key))
                        .collect();
                    let is_a_record = !record.is_empty() || choices.syntax != CorpusSyntax::Words;
                    corpus.files[file].extend(&record);
                    corpus.files[file].push(
                        if choices.syntax == CorpusSyntax::Words && random.bool() {
                            b' '
                        } else {
                            b'\n'
                        },
                    );
                    record.push(b'\n');
                    position += record.len() as u64;
                    corpus.documents.extend(is_a_record.then_some(Document {
                        file,
                        record,
                        group,
                        number,
                        keys,
                    }));
                }
                texts.push(text);
            }
        }
        corpus
    }

    /// Returns the facts of each key in the documents that `is_wanted` accepts.
    pub fn facts(&self, is_wanted: impl Fn(&Document) -> bool) -> BTreeMap<Vec<u8>, KeyFacts> {
        let mut all = BTreeMap::new();
        for document in self.documents.iter().filter(|document| is_wanted(document)) {
            for (first, key) in &document.keys {
                let facts =
                    all.entry(key.clone()).or_insert(KeyFacts { count: 0, first: *first, sum: 0 });
                (facts.count, facts.sum) = (facts.count + 1, facts.sum + document.number);
            }
        }
        all
    }
}

fn any_text(random: &mut Rng, syntax: CorpusSyntax, is_ascii: bool) -> Vec<u8> {
    let is_json = syntax == CorpusSyntax::Json;
    let length = if random.u8(..40) == 0 { random.usize(700..1100) } else { random.usize(..9) };
    let mut text = Vec::new();
    for _ in 0..length {
        let word = match random.u8(..100) {
            0 => "Long".repeat(random.usize(..60)).into(),
            1 if !is_json && !is_ascii => vec![random.u8(0xfe..)],
            2..30 => format!("w{}", skewed(random, 3000)).into(),
            _ => Vec::from(WORDS[random.usize(..WORDS.len())]),
        };
        text.extend(if is_ascii && !word.is_ascii() { b"c".into() } else { word });
        let gaps = [" ", " ", " ", ", ", ".", "\t", "  ", "\u{1}", "\n", " \r\n"];
        text.extend(gaps[random.usize(..if is_json { gaps.len() } else { 8 })].bytes());
    }
    text
}
