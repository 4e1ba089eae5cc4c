//! Opens the two inputs of a join, checks that their records can be joined, and joins their headers.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::JoinSpec;
use super::printer::names_memory;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::scan::KeyScan;
use crate::format::csv::columns::Columns;
use crate::format::joined::{NameSet, RecordJoiner};
use crate::format::{Framing, Record};
use crate::input::Input;
use crate::key::{Key, Needs, SetKeys, joiner};
use crate::message::display::Excerpt;
use crate::message::wording::naming_flags;
use crate::sys::KIB;

/// The most bytes of an input that are read to see which syntax it has.
const SYNTAX_SAMPLE: u64 = 256 * KIB as u64;

pub struct JoinInputs {
    pub left: KeyScan,
    pub(super) right: KeyScan,
    pub(super) joiner: RecordJoiner,
    /// What is printed above the records.
    pub header: Vec<u8>,
    /// The row of names in that header, if the inputs are tables with such.
    pub names: Option<Vec<u8>>,
}

impl JoinSpec {
    pub fn open(&self, context: &Context, inputs: [Input; 2]) -> Result<JoinInputs> {
        let others = self.other_fields.clone().map_or(SetKeys::Alike, SetKeys::Fields);
        let needs = [
            Needs {
                keeps_keyless: self.keeps_left || self.keeps_all,
                joins: true,
                ..Needs::MATCHED
            },
            Needs { keeps_keyless: self.keeps_all, ..Needs::PARTNERS },
        ];
        let operands = inputs.map(|input| [Ok(input)]);
        let scans =
            KeyScan::open_operands(context, operands, &self.settled_key()?, &others, needs)?;
        let Ok([left, right]) = <[_; 2]>::try_from(scans) else {
            unreachable!("there are two operands")
        };
        let columns =
            [&left, &right].map(|keys| keys.input.layout.printed_columns().map(|it| it.1));
        if columns.iter().all(Option::is_some) {
            check_syntaxes([&left, &right])?;
        }
        let mut dialects = left.input.framing.csv.zip(right.input.framing.csv).map(<[_; 2]>::from);
        if let Some([ours, theirs]) = &mut dialects {
            match &columns {
                // An empty input has no header, and so no delimiter of its own.
                [None, _] => *ours = *theirs,
                // A table of one column shows no delimiter, and as the key that column is left out.
                [_, Some(its)] if its.count > 1 && ours.delimiter != theirs.delimiter => {
                    return Err(refuse_delimiters([&left, &right]));
                }
                _ => {}
            }
        }
        let has_header = self.key.header_spec().records > 0;
        let widths =
            has_header.then(|| columns.each_ref().map(|it| it.as_ref().map_or(0, |it| it.count)));
        let joiner = joiner([&left.plan, &right.plan], dialects, widths);
        let mut inputs = JoinInputs { left, right, joiner, header: Vec::new(), names: None };
        if has_header {
            inputs
                .join_headers(context, columns, self.keeps_all)
                .map_err(|cause| Error::io("join the headers", cause))?;
        } else {
            inputs.header = inputs.left.header.bytes.clone();
        }
        Ok(inputs)
    }

    /// Returns the key, which for plain lines is their first field unless another is named.
    fn settled_key(&self) -> Result<Key> {
        let (mut key, rules) = (self.key.clone(), self.key.syntax.rules());
        key.defers_to_tally = false;
        let fault = match key.has_parts() {
            _ if !rules.can_be_joined || key.strips_prefix() => {
                "only lines, --csv, --tsv and --json can be joined, as they are; `linemill select -f` prints the fields of a log as a table"
            }
            _ if key.has_function() => {
                "a function does not tell which fields hold the key; name its --fields"
            }
            _ if key.tokens.is_some() => {
                "a record has one key, and --tokens gives it many; name its --fields alone"
            }
            true => return Ok(key),
            false if rules.is_structured => "there is no key; name its --fields",
            false => return Ok(key.fields("1")),
        };
        Err(Error::new(ErrorKind::Invalid, format!("cannot join: {}", naming_flags(fault))))
    }
}

impl JoinInputs {
    /// Makes the header: that of the left input, with the right one's names at the end of its last line.
    fn join_headers(
        &mut self,
        context: &Context,
        columns: [Option<Arc<Columns>>; 2],
        keeps_all: bool,
    ) -> std::io::Result<()> {
        let (framing, left, right) =
            (self.left.input.framing, &self.left.header.bytes, &self.right.header.bytes);
        if left.is_empty() && keeps_all {
            (self.header, self.names) =
                (right.clone(), columns[1].as_ref().map(|it| it.record().into()));
            return Ok(());
        }
        let mut others = Vec::new();
        match (&self.joiner, &columns) {
            (RecordJoiner::Positional(joiner), [Some(left), Some(right)]) => joiner
                .write_other_names(
                    &mut others,
                    left,
                    right,
                    &mut NameSet::new(names_memory(context)),
                )?,
            (RecordJoiner::Positional(joiner), _)
                if framing.csv.is_none() && !left.is_empty() && !right.is_empty() =>
            {
                let line = without_ending(right, framing)
                    .rsplit(|&byte| byte == framing.terminator)
                    .next();
                let line = line.unwrap_or_default();
                joiner.write_others(&mut others, Record::of(line))?
            }
            _ => {}
        }
        let (lines, ending) = left.split_at(without_ending(left, framing).len());
        self.header = [lines, &others, ending].concat();
        self.names = columns[0].as_ref().map(|columns| [columns.record(), &others].concat());
        Ok(())
    }
}

/// Fails if one input holds JSON and the other does not. A pipe shows its syntax only by its header or once it has been
/// read, so a join checks twice: after the headers, and when it has sampled the text.
pub fn check_syntaxes(inputs: [&KeyScan; 2]) -> Result<()> {
    let (json, other) = match [holds_json(inputs[0])?, holds_json(inputs[1])?] {
        [Some(true), Some(false)] => (inputs[0], inputs[1]),
        [Some(false), Some(true)] => (inputs[1], inputs[0]),
        _ => return Ok(()),
    };
    let [json, other] = [json, other].map(|keys| keys.input.origin(0).name);
    let message = format!(
        "cannot join inputs of different syntax: {json} holds JSON, and {other} holds no JSON; \
        `linemill select -f FIELDS --format csv` or `--format json` converts one"
    );
    Err(Error::new(ErrorKind::Invalid, message))
}

/// Returns whether a sample of the input has a line that is a JSON object, or `None` if it has no line.
fn holds_json(keys: &KeyScan) -> Result<Option<bool>> {
    let terminator = keys.input.framing.terminator;
    let is_json = |line: &[u8]| matches!(line.trim_ascii(), [b'{', .., b'}']);
    if let Some((_, columns)) = keys.input.layout.printed_columns() {
        return Ok(Some(is_json(columns.record())));
    }
    let (expects_json, mut verdict) = (keys.key().syntax.rules().is_self_describing, None);
    keys.input.sample(SYNTAX_SAMPLE, &mut |_, block, _| {
        let lines = block.text().split(|&byte| byte == terminator);
        for line in lines
            .map(|line| &line[keys.input.framing.lead(line)..])
            .filter(|line| !line.trim_ascii().is_empty())
        {
            // The parser has better words for an array or a document than this check.
            let is_a_document = expects_json && matches!(line.trim_ascii(), [b'{' | b'[', ..]);
            verdict = Some(is_json(line) || is_a_document);
            // One line that is as expected is enough, since a few stray lines are no fault.
            if verdict == Some(expects_json) {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(verdict)
}

fn without_ending(header: &[u8], framing: Framing) -> &[u8] {
    framing.content(header.strip_suffix(&[framing.terminator]).unwrap_or(header))
}

fn refuse_delimiters(inputs: [&KeyScan; 2]) -> Error {
    let headers =
        inputs.map(|keys| keys.input.layout.printed_columns().expect("both have a header"));
    let [(left, ours), (right, theirs)] = headers;
    let (ours, theirs) = (Excerpt(ours.record()), Excerpt(theirs.record()));
    let message = format!(
        "cannot join {left} and {right}: their delimiters differ ({ours} against {theirs}); save them with the same one"
    );
    Error::new(ErrorKind::Invalid, message).in_file(right.path())
}
