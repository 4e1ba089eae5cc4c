//! Generates tables of awkward values, saved in every syntax, encoding and codec by other crates' writers.

use fastrand::Rng;

use crate::key::{Key, UrlPart};
use crate::testing::compress::{CODECS, compress};

const PIECES: [&str; 16] =
    ["", "a", "A", "b", "1", "23", ",", "\"", " ", "\\", "ß", "ss", "\u{1}", "\t", "\n", "\r\n"];
/// The number of leading `PIECES` that a tab-separated line can hold. The rest are tabs and line ends.
const PIECES_IN_LINES: usize = 13;
const NAMES: [&str; 4] = ["n", "g", "k", "pad"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelSyntax {
    Csv,
    Json,
    Tabs,
}

pub struct ModelRow {
    /// The value of the column `n`, in quarters.
    pub number: i64,
    pub group: String,
    pub key: Option<String>,
    /// The row as it is printed, with its line end.
    pub record: Vec<u8>,
    pub file: usize,
    pub line: u64,
}

/// The key options of one test case, which give both the job's `Key` and the model's key of each row.
#[derive(Clone, Copy, Debug)]
pub struct Choices {
    pub syntax: ModelSyntax,
    pub has_group: bool,
    pub folds: bool,
    pub filters: bool,
}

pub struct ModelTable {
    pub rows: Vec<ModelRow>,
    pub files: Vec<Vec<u8>>,
    pub header: Vec<u8>,
}

impl Choices {
    pub fn field(self, name: &str) -> String {
        let position = NAMES.iter().position(|other| *other == name).unwrap() + 1;
        if self.syntax == ModelSyntax::Tabs { position.to_string() } else { name.into() }
    }

    pub fn key(self) -> Key {
        let key = match self.syntax {
            ModelSyntax::Csv => Key::csv(),
            ModelSyntax::Json => Key::json(),
            ModelSyntax::Tabs => Key::record().delimiter(b'\t').header(1),
        };
        let fields = ["g", "k"].map(|name| self.field(name));
        let key = key.fields(&fields[usize::from(!self.has_group)..].join(","));
        // No value has a query, so `NoQuery` only trims the blanks around a value.
        let key = if self.folds { key.ignore_case(true).url(UrlPart::NoQuery) } else { key };
        if self.filters { key.condition(&format!("{}>=1.5", self.field("n"))) } else { key }
    }

    pub fn admits(self, row: &ModelRow) -> bool {
        !self.filters || row.number >= 6
    }

    pub fn key_of(self, row: &ModelRow) -> Option<Vec<String>> {
        let fields = [&row.group, row.key.as_ref()?].into_iter().skip((!self.has_group).into());
        let fold = |field: &String| field.trim_ascii().to_lowercase().replace('ß', "ss");
        Some(fields.map(|field| if self.folds { fold(field) } else { field.clone() }).collect())
    }
}

impl ModelTable {
    /// Generates a random table. With `moves_columns`, CSV files after the first have their columns in another order.
    pub fn new(syntax: ModelSyntax, seed: u64, moves_columns: bool) -> Self {
        let random = &mut Rng::with_seed(seed);
        let pieces =
            &PIECES[..if syntax == ModelSyntax::Tabs { PIECES_IN_LINES } else { PIECES.len() }];
        let value = |random: &mut Rng, most| -> String {
            let stem = if random.u8(..20) == 0 { "s".repeat(300) } else { String::new() };
            (0..random.usize(..=most)).fold(stem, |value, _| value + random.choice(pieces).unwrap())
        };
        let mut table = Self { rows: Vec::new(), files: Vec::new(), header: Vec::new() };
        for file in 0..random.usize(1..4) {
            let ending = if random.bool() { "\r\n" } else { "\n" };
            let is_moved = moves_columns && file > 0;
            let write = |random: &mut Rng, cells: &[&str]| {
                let cells = if is_moved && syntax == ModelSyntax::Csv {
                    &[&cells[1..2], &cells[..1], &cells[2..]].concat()
                } else {
                    cells
                };
                [&record(syntax, cells, random.bool())[..], ending.as_bytes()].concat()
            };
            let mut text =
                if syntax == ModelSyntax::Json { Vec::new() } else { write(random, &NAMES) };
            if file == 0 {
                table.header.clone_from(&text);
            }
            for index in 0..random.usize(1..250) {
                if syntax != ModelSyntax::Tabs && random.u8(..20) == 0 {
                    text.extend(ending.bytes());
                }
                // The first row always has a key, since an input in which no record has one is an error.
                let (number, key) = match index {
                    0 => (8, Some("b".into())),
                    _ => (
                        random.i64(..).rem_euclid(40),
                        (random.u8(..12) > 0).then(|| value(random, 2)),
                    ),
                };
                let (group, pad, written) =
                    (value(random, 1), value(random, 9), (number as f64 / 4.0).to_string());
                let cells =
                    [&written, &group].into_iter().chain(key.iter().flat_map(|key| [key, &pad]));
                let record = write(random, &Vec::from_iter(cells.map(String::as_str)));
                let line = 1 + text.iter().filter(|&&byte| byte == b'\n').count() as u64;
                text.extend(&record);
                table.rows.push(ModelRow { number, group, key, record, file, line });
            }
            if ending == "\n" && random.bool() {
                text.pop();
            }
            table.files.push(save(random, text));
        }
        table
    }
}

fn record(syntax: ModelSyntax, cells: &[&str], is_ornate: bool) -> Vec<u8> {
    match syntax {
        ModelSyntax::Tabs => cells.join("\t").into(),
        ModelSyntax::Json => {
            let members =
                NAMES.iter().zip(cells).map(|(name, cell)| (name.to_string(), (*cell).into()));
            let mut object = serde_json::Map::from_iter(members);
            if is_ornate {
                object.entry("k").or_insert(serde_json::Value::Null);
                object.insert("inner".into(), serde_json::json!([{"k": "}"}, 1e30, []]));
            }
            serde_json::to_vec(&object).unwrap()
        }
        ModelSyntax::Csv => {
            let style =
                if is_ornate { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
            let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(Vec::new());
            writer.write_record(cells).unwrap();
            let mut record = writer.into_inner().unwrap();
            record.pop();
            record
        }
    }
}

pub fn save(random: &mut Rng, text: Vec<u8>) -> Vec<u8> {
    let marked = format!("\u{feff}{}", str::from_utf8(&text).unwrap());
    let bytes = match random.u8(..6) {
        0 => marked.into(),
        1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => text,
    };
    let Some(codec) = CODECS.get(random.usize(..2 * CODECS.len())) else { return bytes };
    let (one, other) = bytes.split_at(random.usize(..=bytes.len()));
    [compress(codec, one), compress(codec, other)].concat()
}
