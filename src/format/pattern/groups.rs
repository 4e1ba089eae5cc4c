//! `--pattern`: the named groups of a regex as the fields of a line.

use regex_automata::PatternID;
use regex_automata::util::captures::Captures;

use super::{MatchDetail, Pattern};
use crate::format::FieldParser;
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};
use crate::format::rules::{
    Boundary, Malformed, ParserSetup, RecordFileType, SyntaxRules, refuse_any_delimiter,
};

pub const PATTERN_RULES: SyntaxRules = SyntaxRules {
    name: "pattern",
    argument: Some("REGEX"),
    help: "Read lines whose fields are the named groups of REGEX, such as (?<ms>\\d+)",
    boundary: Boundary::Line,
    refuse_delimiter: refuse_any_delimiter,
    is_structured: true,
    has_holes: true,
    has_positions: false,
    is_self_describing: false,
    decodes_fields: false,
    has_unicode_escapes: false,
    can_be_joined: false,
    request_path: None,
    file_type: RecordFileType::Other,
    parser: GroupFields::parser,
};

#[derive(Clone)]
pub struct GroupFields {
    pub pattern: Pattern,
    captures: Captures,
    /// The indices of the wanted groups with their slots.
    wanted: Vec<(usize, usize)>,
}

impl GroupFields {
    fn parser(ParserSetup { argument, patterns, .. }: ParserSetup) -> Result<FieldParser, String> {
        let pattern = patterns.compile(&[argument], MatchDetail::Groups)?;
        let fields =
            Self { captures: pattern.regex.create_captures(), pattern, wanted: Vec::new() };
        if fields.names().is_empty() {
            return Err(r"it has no named group; write each field as in (?<ms>\d+)".into());
        }
        Ok(FieldParser::Groups(fields))
    }

    fn names(&self) -> Vec<&str> {
        self.captures.group_info().pattern_names(PatternID::ZERO).flatten().collect()
    }

    pub fn add(&mut self, name: &str, slot: usize) -> Result<(), String> {
        let group = self.captures.group_info().to_index(PatternID::ZERO, name);
        let group = group
            .ok_or_else(|| format!("the pattern has the fields {}", self.names().join(" ")))?;
        self.wanted.push((group, slot));
        Ok(())
    }

    #[inline(never)]
    pub fn parse(
        &mut self,
        record: Record,
        cells: &mut [Cell],
        room: &mut [u8],
    ) -> Result<(), Malformed> {
        let haystack = self.pattern.haystack(record.bytes(), room).map_err(Malformed::NoRoom)?;
        self.pattern.regex.captures(haystack, &mut self.captures);
        self.captures.get_match().ok_or(Malformed::Unsound("the pattern finds no match in it"))?;
        for &(group, slot) in &self.wanted {
            let place = self.captures.get_group(group);
            cells[slot] =
                place.map_or(Cell::ABSENT, |it| Cell::new(it.range(), CellEncoding::Plain));
        }
        Ok(())
    }
}
