//! The fields of a line of JSON: paths, and members whose names have the dots of a path in them.

pub mod path;
pub mod scanner;
mod skeleton;

use memchr::memmem::Finder;

use self::scanner::Paths;
use self::skeleton::Skeleton;
use super::FieldParser;
use super::block::Record;
use super::cell::{Cell, CellEncoding};
use super::rules::{Boundary, Malformed, RecordFileType, SyntaxRules, refuse_any_delimiter};

pub const JSON_RULES: SyntaxRules = SyntaxRules {
    name: "json",
    argument: None,
    help: "Read JSON Lines; a field is a path, as in user.emails.0",
    boundary: Boundary::Line,
    refuse_delimiter: refuse_any_delimiter,
    is_structured: true,
    has_holes: true,
    has_positions: false,
    is_self_describing: true,
    decodes_fields: true,
    has_unicode_escapes: true,
    can_be_joined: true,
    request_path: None,
    file_type: RecordFileType::Json,
    parser: |_| Ok(FieldParser::Json(JsonFields::default())),
};

const DEEPEST_PATH: usize = 64;
/// The most names that a path may have for each dot to be tried both as a separator and as part of a name. The only
/// other reading of a longer path is as one name.
const MOST_TRIED: usize = 6;
const JOINED: &str =
    "it has several JSON values with no line break between them; pipe the input through `jq -c .`";

#[derive(Clone, Default)]
pub struct JsonFields {
    paths: Paths,
    dotted: Vec<DottedReadings>,
    skeleton: Skeleton,
}

/// The other readings of a path, in which some of its dots are part of a member's name.
#[derive(Clone)]
struct DottedReadings {
    slot: usize,
    /// A searcher for each two neighbouring names with their dot. A record that has none of them fits no reading.
    clues: Vec<Finder<'static>>,
    /// The readings to try, each of which fills slot 0.
    readings: Vec<Paths>,
}

impl DottedReadings {
    fn new(names: &[Vec<u8>], slot: usize) -> Self {
        let clue = |pair: &[Vec<u8>]| {
            let pair = pair.join(&b'.');
            // Some writers escape other bytes, so a pair that has any gets the empty clue, which is in every record.
            let is_never_escaped =
                pair.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-@$ ".contains(byte));
            Finder::new(if is_never_escaped { &pair[..] } else { &[] }).into_owned()
        };
        // A bit of `joins` is set for each dot that is part of a name.
        let reading = |joins: u64| {
            let mut joined = vec![names[0].clone()];
            for (dot, name) in names[1..].iter().enumerate() {
                match joined.last_mut().filter(|_| joins >> dot & 1 == 1) {
                    Some(last) => last.extend([b'.'].iter().chain(name)),
                    None => joined.push(name.clone()),
                }
            }
            let mut reading = Paths::default();
            reading.add(joined, 0);
            reading
        };
        let all = (1 << (names.len() - 1)) - 1;
        let tried = if names.len() <= MOST_TRIED { 1 } else { all }..=all;
        Self {
            slot,
            clues: names.windows(2).map(clue).collect(),
            readings: tried.rev().map(reading).collect(),
        }
    }

    /// Looks for the value in a sound record in which the path has found nothing.
    #[inline(never)]
    fn find(&self, record: Record) -> Option<Cell> {
        self.clues.iter().find_map(|clue| clue.find(record.bytes()))?;
        self.readings.iter().find_map(|reading| {
            let mut cell = [Cell::ABSENT];
            reading.parse(record, &mut cell).ok()?;
            Some(cell[0]).filter(|cell| cell.encoding != CellEncoding::Absent)
        })
    }
}

impl JsonFields {
    pub fn add(&mut self, path: &str, slot: usize) -> Result<(), String> {
        let names = names(path)?;
        self.dotted.extend((names.len() > 1).then(|| DottedReadings::new(&names, slot)));
        self.paths.add(names, slot);
        Ok(())
    }

    #[inline(always)]
    pub fn parse(&mut self, record: Record, cells: &mut [Cell]) -> Result<(), Malformed> {
        if !self.skeleton.parse(record, cells) {
            self.paths.parse(record, cells).map_err(|why| {
                if scanner::is_several_values(record) {
                    Malformed::Joined(JOINED)
                } else {
                    Malformed::Unsound(why)
                }
            })?;
            self.skeleton.learn(record, cells, &self.paths);
        }
        self.try_dotted(record, cells);
        Ok(())
    }

    /// Fills the cells that are still absent from members with dots in their names.
    #[inline(always)]
    fn try_dotted(&self, record: Record, cells: &mut [Cell]) {
        for dotted in &self.dotted {
            if cells[dotted.slot].encoding == CellEncoding::Absent {
                cells[dotted.slot] = dotted.find(record).unwrap_or(Cell::ABSENT);
            }
        }
    }

    /// Says why an input that starts with `record` is not JSON Lines, if that shows.
    pub fn objection(&self, record: Record) -> Option<&'static str> {
        self.starts_a_document(record).then_some(
            "it is a JSON array or document, and --json takes JSON Lines, with one value on each \
             line; pipe it through `jq -c '.[]'` for an array, or `jq -c .`",
        )
    }

    /// Whether an input that starts with `record` is one document, rather than a value on each line.
    fn starts_a_document(&self, record: Record) -> bool {
        let is_sound = || Paths::default().parse(record, &mut []).is_ok();
        match record.bytes().trim_ascii() {
            b"{" | b"[" => true,
            [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => {
                !self.paths.starts_with_index() || !is_sound()
            }
            _ => false,
        }
    }
}

pub(super) fn names(path: &str) -> Result<Vec<Vec<u8>>, String> {
    let mut names = vec![Vec::new()];
    let mut bytes = path.bytes().peekable();
    while let Some(byte) = bytes.next() {
        let escaped = bytes.next_if(|next| byte == b'\\' && matches!(next, b'.' | b'\\'));
        match (byte, names.last_mut()) {
            (b'.', _) | (_, None) => names.push(Vec::new()),
            (_, Some(name)) => name.push(escaped.unwrap_or(byte)),
        }
    }
    if names.len() > DEEPEST_PATH || names.iter().any(Vec::is_empty) {
        return Err(format!(
            r"write up to {DEEPEST_PATH} names with dots between them, as in user.emails.0, and \. for a dot in a name"
        ));
    }
    Ok(names)
}
