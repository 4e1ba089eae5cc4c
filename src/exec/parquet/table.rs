//! Writes an answer as a table. Its rows come as text, and wait in temporary space until the types of all columns are
//! known.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as PhysicalType};
use parquet::schema::types::Type;

use super::writer::{ColumnSink, GROUP_BYTES, GROUP_ROWS, ParquetWriter, explain, lease};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::store::checked_spill::CheckedSpill;
use crate::sys::KIB;
use crate::sys::memory::budget::Lease;
use crate::sys::thread::turns::Output;

const BUFFER_SIZE: usize = 8 * KIB;
/// The most digits in a decimal that every reader of Parquet takes.
const PRECISION: usize = 38;
const NO_VALUE: &[u8] = br"\N";

pub struct AnswerColumn {
    pub name: String,
    pub kind: ColumnKind,
}

/// What a column of an answer holds.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnKind {
    /// The column has exact numbers or times. It gets the first type that holds them all: integer, decimal or string.
    Exact,
    /// The column has numbers that are rounded to 15 digits, which a double holds.
    Rounded,
    Text,
}

#[derive(Clone, Copy)]
enum ColumnType {
    Integer,
    Decimal { places: usize },
    Double,
    String,
    Binary,
}

struct SpooledColumn {
    name: String,
    kind: ColumnKind,
    /// The column's fields as they were printed, each on a line, and those that are not yet written there.
    spill: CheckedSpill,
    buffer: Vec<u8>,
    _lease: Lease,
}

/// Takes a line that describes the columns, and then rows with tabs between their escaped fields.
pub struct TableSpool {
    context: Context,
    columns: Vec<SpooledColumn>,
    /// The column that the next byte belongs to, or `None` within the first line.
    column: Option<usize>,
    /// The number of rows in each row group, and the bytes of the last.
    groups: Vec<u64>,
    group_bytes: u64,
}

impl TableSpool {
    pub fn new(context: &Context, columns: Vec<AnswerColumn>) -> Result<Self> {
        let mut spool = Self {
            context: context.clone(),
            columns: Vec::new(),
            column: None,
            groups: vec![0],
            group_bytes: 0,
        };
        columns
            .into_iter()
            .try_for_each(|AnswerColumn { name, kind }| spool.add_column(name, kind))
            .map(|()| spool)
    }

    /// Adds a column that has no value in the rows so far. Readers refuse a name that comes twice.
    fn add_column(&mut self, name: String, kind: ColumnKind) -> Result<()> {
        let mut names =
            (1..).map(|count| if count == 1 { name.clone() } else { format!("{name}_{count}") });
        let name = names
            .find(|name| self.columns.iter().all(|it| it.name != *name))
            .expect("the names never end");
        let (spill, _lease) =
            (CheckedSpill::new(&self.context.temp), self.context.budget.lease(2 * BUFFER_SIZE)?);
        let mut column =
            SpooledColumn { name, kind, spill, buffer: Vec::with_capacity(BUFFER_SIZE), _lease };
        (0..self.groups.iter().sum()).try_for_each(|_: u64| column.push(b"\\N\n"))?;
        self.columns.push(column);
        Ok(())
    }

    fn push(&mut self, mut text: &[u8]) -> Result<()> {
        while !text.is_empty() {
            let end = memchr::memchr2(b'\t', b'\n', text);
            let (piece, separator) = (&text[..end.unwrap_or(text.len())], end.map(|end| text[end]));
            text = &text[end.map_or(text.len(), |end| end + 1)..];
            let Some(index) = self.column else {
                self.column = (separator == Some(b'\n')).then_some(0);
                continue;
            };
            // A key that ends with an open range has as many fields as its record.
            if index == self.columns.len() {
                let keys = self.columns.iter().filter(|it| it.kind == ColumnKind::Text).count();
                self.add_column(format!("key{}", keys + 1), ColumnKind::Text)?;
            }
            self.columns[index].push(piece)?;
            self.group_bytes += piece.len() as u64;
            let Some(separator) = separator else { break };
            self.columns[index].push(b"\n")?;
            self.column = Some(if separator == b'\t' {
                index + 1
            } else {
                self.end_row(index + 1).map(|()| 0)?
            });
        }
        Ok(())
    }

    fn end_row(&mut self, fields: usize) -> Result<()> {
        self.columns[fields..].iter_mut().try_for_each(|column| column.push(b"\\N\n"))?;
        let rows = self.groups.last_mut().expect("there is always a group");
        *rows += 1;
        if *rows == GROUP_ROWS || self.group_bytes >= GROUP_BYTES {
            self.groups.push(0);
            self.group_bytes = 0;
        }
        Ok(())
    }

    /// Writes the table to `out`.
    pub fn finish(mut self, out: Output) -> Result<()> {
        let (context, rows) = (&self.context, self.groups.iter().sum());
        context.monitor.begin("print", None);
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        for column in &mut self.columns {
            column.spill.append(&std::mem::take(&mut column.buffer))?;
            let column_type = FieldReader::new(context, column).choose_type(column.kind, rows)?;
            fields.push(Arc::new(column_type.field(&column.name).map_err(explain)?));
            columns.push((FieldReader::new(context, column), column_type));
        }
        let schema =
            Type::group_type_builder("schema").with_fields(fields).build().map_err(explain)?;
        let mut writer = ParquetWriter::new(context, out, Arc::new(schema), None)?;
        for &rows in self.groups.iter().filter(|&&rows| rows > 0) {
            writer.write_group(&mut |index, sink| {
                let (reader, column_type) = &mut columns[index];
                (0..rows).try_for_each(|_| column_type.write(reader.next()?, sink))?;
                (reader.field, reader.long_field) = (Vec::new(), None);
                Ok(())
            })?;
        }
        writer.finish()
    }
}

impl Write for TableSpool {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.push(text).map(|()| text.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SpooledColumn {
    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if self.buffer.len() + bytes.len() > BUFFER_SIZE {
            self.spill.append(&self.buffer)?;
            self.buffer.clear();
        }
        if bytes.len() > BUFFER_SIZE {
            return self.spill.append(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }
}

/// Reads the fields of one column again.
struct FieldReader<'a> {
    context: &'a Context,
    kind: ColumnKind,
    lines: BufReader<Box<dyn Read + 'a>>,
    field: Vec<u8>,
    /// The lease on `field`, once that is longer than the buffer.
    long_field: Option<Lease>,
}

impl<'a> FieldReader<'a> {
    fn new(context: &'a Context, column: &'a SpooledColumn) -> Self {
        let lines = BufReader::with_capacity(
            BUFFER_SIZE,
            Box::new(CheckedSpill::reader(&column.spill)) as _,
        );
        Self { context, kind: column.kind, lines, field: Vec::new(), long_field: None }
    }

    /// Returns the next field without its escapes, or `None` if it has no value.
    fn next(&mut self) -> Result<Option<&[u8]>> {
        self.field.clear();
        while self.field.pop_if(|last| *last == b'\n').is_none() {
            if self.field.len() == self.field.capacity() {
                let size = (self.field.len() / 2 * 3).max(BUFFER_SIZE);
                self.long_field = None;
                self.long_field = (size > BUFFER_SIZE)
                    .then(|| lease(self.context, "field", 2 * size, 8 * size))
                    .transpose()?;
                self.field.reserve_exact(size - self.field.len());
            }
            let room = (self.field.capacity() - self.field.len()) as u64;
            let read = self.lines.by_ref().take(room).read_until(b'\n', &mut self.field);
            assert!(
                read.map_err(|cause| Error::io("read the answer again", cause))? > 0,
                "each field has its line"
            );
        }
        if self.field == NO_VALUE || (self.field.is_empty() && self.kind != ColumnKind::Text) {
            return Ok(None);
        }
        if memchr::memchr(b'\\', &self.field).is_some() {
            let mut is_escaped = false;
            self.field.retain_mut(|byte| {
                if is_escaped {
                    *byte = match *byte {
                        b't' => b'\t',
                        b'r' => b'\r',
                        b'n' => b'\n',
                        other => other,
                    };
                }
                is_escaped = !is_escaped && *byte == b'\\';
                !is_escaped
            });
        }
        Ok(Some(&self.field))
    }

    fn choose_type(mut self, kind: ColumnKind, rows: u64) -> Result<ColumnType> {
        let (mut is_utf8, mut are_integers, mut digits) = (true, true, Some([0, 0]));
        for _ in 0..if kind == ColumnKind::Rounded { 0 } else { rows } {
            let Some(field) = self.next()? else { continue };
            is_utf8 &= simdutf8::basic::from_utf8(field).is_ok();
            if kind == ColumnKind::Exact {
                are_integers &= parse::<i64>(field).is_some();
                let own = decimal_parts(field).map(|parts| parts.map(<[u8]>::len));
                digits = digits
                    .zip(own)
                    .map(|(most, own)| [0, 1].map(|index| own[index].max(most[index])));
            }
        }
        Ok(match (kind, digits) {
            (ColumnKind::Rounded, _) => ColumnType::Double,
            (ColumnKind::Exact, _) if are_integers => ColumnType::Integer,
            (ColumnKind::Exact, Some([whole, places])) if whole + places <= PRECISION => {
                ColumnType::Decimal { places }
            }
            _ if is_utf8 => ColumnType::String,
            _ => ColumnType::Binary,
        })
    }
}

impl ColumnType {
    fn field(self, name: &str) -> parquet::errors::Result<Type> {
        let of = |physical| {
            Type::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL)
        };
        match self {
            Self::Integer => of(PhysicalType::INT64),
            Self::Decimal { places } => of(PhysicalType::FIXED_LEN_BYTE_ARRAY)
                .with_length(size_of::<i128>() as i32)
                .with_logical_type(Some(LogicalType::decimal(places as i32, PRECISION as i32)))
                .with_precision(PRECISION as i32)
                .with_scale(places as i32),
            Self::Double => of(PhysicalType::DOUBLE),
            Self::String => {
                of(PhysicalType::BYTE_ARRAY).with_logical_type(Some(LogicalType::String))
            }
            Self::Binary => of(PhysicalType::BYTE_ARRAY),
        }
        .build()
    }

    fn write(self, field: Option<&[u8]>, sink: &mut ColumnSink) -> Result<()> {
        const FITS: &str = "the type was chosen to hold every field";
        let Some(field) = field else { return sink.push([0, 0], &[]) };
        let mut push = |value: &[u8]| sink.push([0, 1], value);
        match self {
            Self::Integer => push(&parse::<i64>(field).expect(FITS).to_le_bytes()),
            Self::Double => push(&parse::<f64>(field).expect(FITS).to_le_bytes()),
            Self::Decimal { places } => {
                let [whole, fraction] = decimal_parts(field).expect(FITS);
                let digits = whole
                    .iter()
                    .chain(fraction.iter().chain(std::iter::repeat(&b'0')).take(places));
                let size = digits.fold(0, |high, digit| 10 * high + i128::from(digit - b'0'));
                push(&(if field.starts_with(b"-") { -size } else { size }).to_be_bytes())
            }
            Self::String | Self::Binary => push(field),
        }
    }
}

fn parse<T: std::str::FromStr>(field: &[u8]) -> Option<T> {
    str::from_utf8(field).ok()?.parse().ok()
}

/// Returns the digits before and after the point of a plain decimal.
fn decimal_parts(field: &[u8]) -> Option<[&[u8]; 2]> {
    let mut parts = field.strip_prefix(b"-").unwrap_or(field).splitn(2, |&byte| byte == b'.');
    let parts = [(); 2].map(|()| parts.next().unwrap_or_default());
    parts.iter().all(|digits| digits.iter().all(u8::is_ascii_digit)).then_some(parts)
}
