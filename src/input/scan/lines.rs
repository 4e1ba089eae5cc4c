//! Reads one input line by line on one thread, for jobs that compare neighbouring lines.

use std::io::{self, Read};
use std::sync::Arc;

use crate::context::Context;
use crate::error::Result;
use crate::format::{Framing, RecordCutter, csv};
use crate::input::header::row_checks::{Note, RowChecks};
use crate::input::info::SourceInfo;
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::notices::InputNotices;
use crate::input::overlong::OverlongRecord;
use crate::input::read::read_some;
use crate::input::source::{Source, SourceKind};
use crate::store::checked_spill::CheckedSpill;
use crate::sys::memory::pages::Pages;

/// An input that is not yet opened as [`Lines`]. It holds no buffer, and no descriptor unless its source had one.
pub struct UnopenedLines {
    framing: Framing,
    /// The length of the text in bytes, if that is known.
    pub length: Option<u64>,
    /// The memory that the input's decoder is expected to take.
    pub decoder_memory: usize,
    open: Box<dyn FnOnce() -> Result<LineSource>>,
}

struct LineSource {
    name: InputName,
    reader: Box<dyn Read>,
    /// The number of lines before the next line.
    number: u64,
    /// Tells whether an unterminated last line is only the start of a line that was still being written.
    is_cut: Box<dyn Fn() -> io::Result<bool>>,
    /// The row checks, if the lines have a header or a syntax, and are being read for the first time.
    table: Option<Box<CheckedTable>>,
}

struct CheckedTable {
    checks: RowChecks,
    input_notices: Arc<InputNotices>,
    index: usize,
}

impl CheckedTable {
    fn of(source: &Source, layout: &InputLayout) -> Option<Box<Self>> {
        if layout.framing.raw && layout.header_spec.is_none() {
            return None;
        }
        let comment = layout.header_spec.comment.as_deref().map(Arc::from);
        let checks = RowChecks::new(layout.framing, source.header(), comment);
        Some(Box::new(Self {
            checks,
            input_notices: layout.input_notices.clone(),
            index: source.info.index as usize,
        }))
    }
}

impl LineSource {
    fn new(name: InputName, reader: Box<dyn Read>, number: u64) -> Self {
        Self { name, reader, number, is_cut: Box::new(|| Ok(false)), table: None }
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        read_some(&mut self.reader, buffer, &self.name)
    }
}

impl UnopenedLines {
    pub fn of_source(source: Source, layout: Arc<InputLayout>, framing: Framing) -> Self {
        let stored = source.stored();
        let length =
            matches!(source.body, SourceKind::File(_)).then_some(stored.end - stored.start);
        let decoder_memory =
            source.live_stream().map_or(0, |stream| stream.lock().compression.memory());
        let open = move || {
            if let Some(stream) = source.live_stream() {
                let text = stream.lock().take_text(&layout, &source)?;
                let opened = LineSource::new(source.info.name.clone(), text, source.header().lines);
                return Ok(LineSource { table: CheckedTable::of(&source, &layout), ..opened });
            }
            let table = CheckedTable::of(&source, &layout);
            let (number, Source { info: SourceInfo { name, .. }, body, .. }) =
                (source.header().lines, source);
            let SourceKind::File(file) = body else { unreachable!("a plain input is no tally") };
            let handle = file.open(&name)?;
            let reader = Box::new(file.reader_from(handle.clone(), stored.start));
            let is_cut = Box::new(move || file.last_record_is_cut(&*handle));
            Ok(LineSource { name, reader, number, is_cut, table })
        };
        Self { framing, length, decoder_memory, open: Box::new(open) }
    }

    pub fn of_spill(spill: CheckedSpill, framing: Framing) -> Self {
        let length = Some(spill.length());
        let open =
            || Ok(LineSource::new(InputName::Reader, Box::new(CheckedSpill::reader(spill)), 0));
        Self { framing, length, decoder_memory: 0, open: Box::new(open) }
    }

    pub fn open(self, context: &Context, buffer_size: usize) -> Result<Lines> {
        let (buffer, input) = (Pages::new(&context.budget, buffer_size)?, (self.open)()?);
        Ok(Lines {
            input,
            framing: self.framing,
            cutter: self.framing.cutter(),
            buffer,
            start: 0,
            end: 0,
            filled: 0,
            is_drained: false,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineStatus {
    Line,
    End,
    /// The next line needs more memory than is free.
    Starved,
}

/// A reader that holds one line of an input at a time.
pub struct Lines {
    input: LineSource,
    framing: Framing,
    cutter: RecordCutter,
    /// The read buffer. `buffer[start..filled]` is not yet consumed, and no record in it ends before `end`.
    buffer: Pages,
    start: usize,
    end: usize,
    filled: usize,
    is_drained: bool,
}

impl Lines {
    /// Returns the loaded line, without its terminator.
    #[inline(always)]
    pub fn line(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Returns the number of the loaded line, counted from 1.
    pub fn number(&self) -> u64 {
        self.input.number + 1
    }

    /// Notes anything suspicious about the loaded line, if the input has a header or a syntax.
    /// `more` makes the caller's own checks.
    #[inline(always)]
    pub fn check_row(&self, more: impl FnOnce(&[u8], Note)) {
        let Some(table) = &self.input.table else { return };
        let (row, name, line) =
            (self.framing.content(self.line()), &self.input.name, self.number());
        let note: Note = &mut |notice, why| {
            table
                .input_notices
                .note_record(notice, table.index, || format!("line {line} of {name}: {}", why()));
        };
        if !table.checks.check_start(row, note) {
            table.checks.check_cells(row, note);
            more(row, note);
        }
    }

    /// Moves past the loaded line.
    #[inline(always)]
    pub fn pass(&mut self) {
        let within =
            if self.framing.csv.is_some() { self.framing.count_lines(self.line()) } else { 0 };
        self.end += 1;
        self.start = self.end;
        self.input.number += 1 + within;
    }

    #[inline(always)]
    pub fn load(&mut self, context: &Context) -> Result<LineStatus> {
        loop {
            let found = self.cutter.first_end(&self.buffer[self.end..self.filled]);
            self.end = found.map_or(self.filled, |at| self.end + at);
            if found.is_some() && self.end - self.start <= context.record_limit {
                if self.framing.raw {
                    return Ok(LineStatus::Line);
                }
                self.start += self.framing.lead(self.line());
                if csv::is_sortable(self.line(), self.framing, &self.input.name)? {
                    return Ok(LineStatus::Line);
                }
                self.pass();
                continue;
            }
            if let Some(stop) = self.refill(context)? {
                return Ok(stop);
            }
        }
    }

    #[cold]
    fn refill(&mut self, context: &Context) -> Result<Option<LineStatus>> {
        let length = self.end - self.start;
        let name = self.input.name.clone();
        let overlong = OverlongRecord { name: &name, line: self.number(), framing: self.framing };
        if length > context.record_limit {
            if self.end < self.filled {
                return Err(overlong.refuse(context, length as u64));
            }
            let read = |scratch: &mut [u8]| self.input.read(scratch);
            return Err(overlong.measure(
                context,
                length as u64,
                self.cutter,
                &mut self.buffer,
                read,
            ));
        }
        if self.is_drained {
            return Ok(Some(LineStatus::End));
        }
        if length == self.buffer.len() {
            let size = if 2 * length < context.record_limit {
                2 * length
            } else {
                context.record_limit + 1
            };
            if !self.buffer.grow(&context.budget, size, length)? {
                return Ok(Some(LineStatus::Starved));
            }
        } else if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
        }
        let read = self.input.read(&mut self.buffer[length..])?;
        (self.start, self.end, self.filled, self.is_drained) =
            (0, length, length + read, read == 0);
        if self.is_drained && length > 0 {
            let is_cut =
                (self.input.is_cut)().map_err(|cause| self.input.name.unreadable(cause))?;
            if !is_cut && self.cutter.is_within_quotes() {
                return Err(overlong.refuse_open_quote());
            }
            self.buffer[length] = self.framing.terminator;
            (self.end, self.filled) = if is_cut { (0, 0) } else { (length, length + 1) };
        }
        context.monitor.note_read(read);
        context.monitor.advance(read).map(|()| None)
    }

    /// Frees the buffer. Its unconsumed bytes wait in temporary space until the lines are opened again.
    pub fn put_back(self, context: &Context) -> Result<UnopenedLines> {
        let Self { mut input, framing, buffer, start, filled, is_drained, .. } = self;
        let held = CheckedSpill::new(&context.temp);
        held.append(&buffer[start..filled])?;
        let rest = if is_drained { Box::new(io::empty()) } else { input.reader };
        input.reader = Box::new(CheckedSpill::reader(held).chain(rest));
        Ok(UnopenedLines { framing, length: None, decoder_memory: 0, open: Box::new(|| Ok(input)) })
    }
}
