//! How all the inputs of a list are laid out, and the header that each turns out to have.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

use super::header::Header;
use super::header::copies::HeaderCopies;
use super::header::spec::{HeaderSpec, ParsedHeader, Print};
use super::info::SourceInfo;
use super::name::InputName;
use super::notices::InputNotices;
use super::projection::Projection;
use super::read::ByteStream;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Framing;
use crate::format::csv::columns::Columns;
use crate::message::display::Excerpt;
use crate::message::wording::naming_flags;

/// The framing, header settings and notices that all sources of one list share.
pub struct InputLayout {
    pub context: Context,
    pub framing: Framing,
    pub header_spec: HeaderSpec,
    /// What the job needs of Parquet files. It is `None` if the sources are text.
    pub projection: Option<Projection>,
    pub input_notices: Arc<InputNotices>,
    /// The number of bytes read from the files that must be decoded, since the count was last taken.
    pub progress: Arc<AtomicU64>,
    /// Whether records are printed under one header, so that all inputs must have the same columns.
    is_printed: bool,
    /// The columns that the next input is likely to have, and the name of the input that they came from.
    latest: Mutex<Option<(InputName, Arc<Columns>)>>,
    copies: Option<HeaderCopies>,
}

impl InputLayout {
    pub fn new(
        context: &Context,
        framing: Framing,
        header_spec: HeaderSpec,
        is_printed: bool,
    ) -> Self {
        let (context, input_notices, progress) = (context.clone(), Arc::default(), Arc::default());
        Self {
            context,
            framing,
            header_spec,
            projection: None,
            input_notices,
            progress,
            is_printed,
            latest: Mutex::new(None),
            copies: None,
        }
    }

    /// Keeps the header of each of so many `sources` once it is read, for [`Self::print_header`].
    pub fn keep_headers(&mut self, sources: usize) -> Result<()> {
        self.copies = (!self.header_spec.is_none())
            .then(|| HeaderCopies::new(&self.context, sources))
            .transpose()?;
        Ok(())
    }

    pub fn print_header(&self, source: usize, print: Print) -> Result<()> {
        self.copies.as_ref().map_or(Ok(()), |copies| copies.print(source, print))
    }

    /// Fails if the job reads Parquet, since `name` is an input with text.
    pub fn admit_text(&self, name: &InputName) -> Result<()> {
        let fault = "it is not Parquet, as the inputs beside it are; read it in a job of its own, or add --include '*.parquet'";
        self.projection
            .as_ref()
            .map_or(Ok(()), |_| Err(name.refuse(ErrorKind::Invalid, naming_flags(fault))))
    }

    /// Reads the header from `text`, stores it in `source`, and returns the rest of `text`.
    pub fn take_header(
        &self,
        source: &SourceInfo,
        text: ByteStream,
        print: Print,
    ) -> Result<ByteStream> {
        let take = |print: Print| {
            self.header_spec.take(&self.context, &source.name, self.framing, text, print)
        };
        let (ParsedHeader { lines, bytes, names, last_line, was_empty }, rest) =
            match self.copies.as_ref().filter(|_| source.header.get().is_none()) {
                Some(copies) => copies.keep(source.index as usize, |keep| {
                    take(&mut |text| keep(text).and_then(|()| print(text)))
                })?,
                None => take(print)?,
            };
        if source.header.get().is_none() {
            let columns =
                |(record, framing): (Vec<u8>, _)| self.columns(&source.name, &record, framing);
            let columns = names.map(columns).transpose()?;
            let header = Header { lines, bytes, columns, last_line, was_empty, skipped: None };
            source.header.get_or_init(|| header);
        }
        Ok(rest)
    }

    /// Returns the name and the columns of the first input that has columns, but only if records are printed.
    pub fn printed_columns(&self) -> Option<(InputName, Arc<Columns>)> {
        self.latest.lock().clone().filter(|_| self.is_printed)
    }

    fn new_columns(&self, name: &InputName, framing: Framing, record: &[u8]) -> Result<Columns> {
        match Columns::fault(framing, record) {
            Some(fault) => Err(name.refuse(ErrorKind::Invalid, fault)),
            None => Columns::new(&self.context, framing, record),
        }
    }

    fn columns(&self, name: &InputName, record: &[u8], framing: Framing) -> Result<Arc<Columns>> {
        let (mut latest, record) = (self.latest.lock(), framing.content(record));
        match &*latest {
            Some((_, columns))
                if Some(columns.dialect) == framing.csv && columns.are_those_of(record) =>
            {
                Ok(columns.clone())
            }
            Some((other, columns)) if self.is_printed => {
                let its = self.new_columns(name, framing, record)?;
                let difference = match its.dialect == columns.dialect {
                    true => format!(
                        "headers differ ({columns} against {its}); give them the same columns in the same order"
                    ),
                    false => format!(
                        "delimiters differ ({} against {}); save them with the same one",
                        Excerpt(columns.record()),
                        Excerpt(its.record())
                    ),
                };
                let message = format!(
                    "cannot print the records of {other} and {name} together: their {difference}"
                );
                Err(Error::new(ErrorKind::Invalid, message).in_file(name.path()))
            }
            _ => {
                let columns = Arc::new(self.new_columns(name, framing, record)?);
                Ok(latest.insert((name.clone(), columns)).1.clone())
            }
        }
    }
}
