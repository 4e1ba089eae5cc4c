//! Specifies and reads the header of an input: its leading comments, and then a number of records.

use super::lookahead::{Lookahead, PIECE};
use super::names_row::WantedNames;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{BOM, Framing};
use crate::input::name::InputName;
use crate::input::overlong::OverlongRecord;
use crate::input::read::ByteStream;
use crate::message::wording::naming_flags;
use crate::sys::memory::budget::Lease;

/// A callback that takes the bytes of a header as they are read. The last line always gets a terminator.
pub type Print<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// The settings that say which lines at the start of each input are its header.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HeaderSpec {
    /// The prefix that marks a line as a comment.
    pub comment: Option<Vec<u8>>,
    pub records: u64,
    /// Whether empty lines do not count as records, so that a header never ends with an empty line.
    pub skips_empty: bool,
    pub names: WantedNames,
}

impl HeaderSpec {
    /// Spells the header as the flags that a checkpoint stores.
    #[deny(unused_variables)]
    pub fn options(&self) -> impl Iterator<Item = String> + use<> {
        // `skips_empty` and `names` follow from the syntax and the fields, which a checkpoint stores separately.
        let Self { comment, records, skips_empty: _, names: _ } = self;
        let comment = comment.as_ref().map(|start| format!("--comment={}", start.escape_ascii()));
        (*records > 0).then(|| format!("--header={records}")).into_iter().chain(comment)
    }
}

/// A header that is held in memory, to be printed only once the job is known to be valid.
pub struct HeldHeader {
    pub bytes: Vec<u8>,
    _lease: Lease,
}

impl HeldHeader {
    /// Calls `open` and holds the header that it prints. Returns that header and the result of `open`.
    pub fn of<T>(context: &Context, open: impl FnOnce(Print) -> Result<T>) -> Result<(Self, T)> {
        let mut bytes = Vec::new();
        let opened = open(&mut |piece| {
            bytes.extend_from_slice(piece);
            if bytes.len() <= context.record_limit + 1 {
                return Ok(());
            }
            let message =
                "cannot hold the header: it takes over an eighth of the memory cap; raise --memory";
            Err(Error::new(ErrorKind::Memory, naming_flags(message)))
        })?;
        Ok((Self { _lease: context.budget.lease(bytes.len())?, bytes }, opened))
    }
}

/// A fingerprint of the last header line of an input that is not a table, to recognise the line if it comes again.
#[derive(Clone, Copy, PartialEq)]
pub struct HeaderLine {
    pub start: [u8; 2],
    pub length: u16,
    checksum: [u8; 4],
}

impl HeaderLine {
    pub fn of(line: &[u8]) -> Option<Self> {
        Some(Self {
            start: *line.first_chunk()?,
            length: line.len().try_into().ok()?,
            checksum: crc32c::crc32c(line).to_le_bytes(),
        })
    }
}

#[derive(Default)]
pub struct ParsedHeader {
    pub lines: u64,
    pub bytes: u64,
    /// The last record of a CSV header and its framing, if the header has all its records.
    pub names: Option<(Vec<u8>, Framing)>,
    pub last_line: Option<HeaderLine>,
    /// Whether the input was found to have no byte at all.
    pub was_empty: bool,
}

impl HeaderSpec {
    pub fn is_none(&self) -> bool {
        self.comment.is_none() && self.records == 0
    }

    /// Reads past a leading hole of NULs and the header. Returns the parsed header and the rest of `reader`.
    pub fn take(
        &self,
        context: &Context,
        name: &InputName,
        framing: Framing,
        reader: ByteStream,
        print: Print,
    ) -> Result<(ParsedHeader, ByteStream)> {
        if self.is_none() && !framing.has_holes {
            return Ok((ParsedHeader::default(), reader));
        }
        let text = Lookahead::new(context, name, reader);
        let mut header =
            HeaderReader { context, name, framing, text, print, taken: ParsedHeader::default() };
        if framing.has_holes {
            header.pass_hole()?;
        }
        if self.comment.is_some() {
            header.pass_leading(self.comment.as_deref(), self.skips_empty)?;
        }
        let mut wanted = self.records;
        while wanted > 1 && header.pass_record(framing, None)? {
            wanted -= 1;
        }
        if wanted == 1 {
            header.pass_leading(None, self.skips_empty)?;
            header.pass_names(&self.names, self.records == 1)?;
        }
        let HeaderReader { mut taken, text, .. } = header;
        taken.was_empty = taken.lines == 0 && text.ahead().is_empty();
        Ok((taken, text.into_rest()))
    }
}

struct HeaderReader<'a, 'p> {
    context: &'a Context,
    name: &'a InputName,
    framing: Framing,
    text: Lookahead<'a>,
    print: Print<'p>,
    taken: ParsedHeader,
}

impl HeaderReader<'_, '_> {
    fn pass_hole(&mut self) -> Result<()> {
        while self.text.ahead().is_empty() && self.text.read_more()? {
            let ahead = self.text.ahead();
            // A hole can be gigabytes long, so each piece is first tested whole, which compiles to vector code.
            let zeros = match ahead.iter().fold(0, |any, byte| any | byte) {
                0 => ahead.len(),
                _ => ahead.iter().take_while(|&&byte| byte == 0).count(),
            };
            self.text.pass(zeros);
            self.taken.bytes += zeros as u64;
        }
        Ok(())
    }

    /// Consumes the lines that start with `comment`, and with `skips_empty` the empty lines too.
    fn pass_leading(&mut self, comment: Option<&[u8]>, skips_empty: bool) -> Result<()> {
        let (framing, least) = (self.framing, BOM.len() + comment.map_or(0, <[u8]>::len).max(2));
        loop {
            let line = self.text.line(framing.terminator, least)?;
            let text = line.strip_prefix(BOM).filter(|_| self.taken.lines == 0).unwrap_or(line);
            let is_empty = (text.strip_suffix(&[framing.terminator]))
                .is_some_and(|line| skips_empty && framing.content(line).is_empty());
            let is_comment = comment.is_some_and(|it| text.starts_with(it) || line.starts_with(it));
            if !(is_empty || is_comment) || !self.pass_line()? {
                return Ok(());
            }
        }
    }

    /// Consumes the last record of the header, and any lines above a table's row of names.
    fn pass_names(&mut self, wanted: &WantedNames, may_look_below: bool) -> Result<()> {
        let framing = self.framing;
        if framing.csv.is_none() {
            let line = self.text.line(framing.terminator, PIECE)?;
            let line = line.strip_suffix(&[framing.terminator]).filter(|it| it.len() < PIECE);
            self.taken.last_line = line.and_then(|line| HeaderLine::of(framing.content(line)));
            return self.pass_line().map(drop);
        }
        let row = wanted.find(&mut self.text, framing, may_look_below)?;
        for _ in 0..row.lines_above {
            self.pass_line()?;
        }
        let (mut names, framing) = (Vec::new(), Framing { csv: Some(row.dialect), ..framing });
        if self.pass_record(framing, Some(&mut names))? {
            self.taken.names = Some((names, framing));
        }
        Ok(())
    }

    fn pass_line(&mut self) -> Result<bool> {
        self.pass_record(Framing { csv: None, ..self.framing }, None)
    }

    /// Consumes and prints the next record, and appends it to `kept`. Returns false if there is no record.
    fn pass_record(&mut self, framing: Framing, mut kept: Option<&mut Vec<u8>>) -> Result<bool> {
        let Self { context, name, text, print, taken, .. } = self;
        let overlong = OverlongRecord { name, line: taken.lines + 1, framing };
        let (mut cutter, start) = (Framing { words: false, ..framing }.cutter(), taken.bytes);
        while !text.ahead().is_empty() || text.read_more()? {
            let end = cutter.first_end(text.ahead());
            let piece = &text.ahead()[..end.map_or(text.ahead().len(), |end| end + 1)];
            print(piece)?;
            taken.bytes += piece.len() as u64;
            taken.lines += framing.count_lines(piece);
            if let Some(kept) = &mut kept {
                kept.extend(&piece[..end.unwrap_or(piece.len())]);
                if kept.len() > context.record_limit {
                    return Err(overlong.refuse_at_least(context, kept.len() as u64));
                }
            }
            text.pass(piece.len());
            if end.is_some() {
                return Ok(true);
            }
        }
        if cutter.is_within_quotes() {
            return Err(overlong.refuse_open_quote());
        } else if taken.bytes > start {
            taken.lines += 1;
            print(&[framing.terminator])?;
        }
        Ok(taken.bytes > start)
    }
}
