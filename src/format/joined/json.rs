//! Joins JSON objects. Members are copied as they are written, so numbers and escapes keep their spelling.

use std::io::{self, Write};

use super::names::NameSet;
use crate::error::{Error, ErrorKind};
use crate::format::block::Record;
use crate::format::cell::CellEncoding;
use crate::format::json::path::JsonPath;
use crate::format::json::scanner::{Member, members};
use crate::message::display::Excerpt;

pub struct JsonJoiner {
    /// The path of each field of the key, in a left record and in a right one.
    paths: Vec<[JsonPath; 2]>,
    /// The names of the right record's members that hold its key, and so are left out.
    dropped: Vec<Vec<u8>>,
}

/// A value of the key, with the names that lead to its place in a left record.
#[derive(Clone, Copy)]
struct PlacedValue<'a> {
    names: &'a [Vec<u8>],
    source: &'a [u8],
}

impl JsonJoiner {
    pub fn new(paths: Vec<[JsonPath; 2]>) -> Self {
        let dropped = paths.iter().map(|[_, right]| right.names.join(&b'.')).collect();
        Self { paths, dropped }
    }

    pub(super) fn write_pair(
        &self,
        out: &mut impl Write,
        left: Record,
        right: Record,
        names: &mut NameSet,
    ) -> io::Result<()> {
        names.clear();
        for member in object(left)? {
            names.take(&member.name.decoded(left))?;
        }
        let mark = self.take_names(right, names)?;
        let (members, end) = left.bytes().split_at(left.bytes().trim_ascii_end().len() - 1);
        out.write_all(members)?;
        self.write_members(out, right, names, mark)?;
        out.write_all(end)
    }

    pub(super) fn write_right(
        &self,
        out: &mut impl Write,
        right: Record,
        names: &mut NameSet,
    ) -> io::Result<()> {
        let values = self.paths.iter().filter_map(|[left, path]| {
            let cell =
                path.find(right).ok().filter(|cell| cell.encoding != CellEncoding::Absent)?;
            Some(PlacedValue { names: &left.names, source: JsonPath::source(cell, right) })
        });
        let values = Vec::from_iter(values);
        if values.is_empty() {
            return out.write_all(right.bytes());
        }
        names.clear();
        for value in &values {
            names.take(&value.names[0])?;
        }
        let mark = self.take_names(right, names)?;
        write_open_object(out, &values)?;
        self.write_members(out, right, names, mark)?;
        out.write_all(b"}")
    }

    fn kept<'r>(&self, right: Record<'r>) -> io::Result<impl Iterator<Item = Member>> {
        let is_key = move |member: &Member| {
            let name = member.name.decoded(right);
            self.dropped.iter().any(|dropped| **dropped == *name)
        };
        Ok(object(right)?.filter(move |member| !is_key(member)))
    }

    /// Takes the names of `right`, so that no suffix leads to one of them. Returns the mark that `names` had before the
    /// call.
    fn take_names(&self, right: Record, names: &mut NameSet) -> io::Result<u32> {
        let mark = names.mark();
        self.kept(right)?.try_for_each(|it| names.take(&it.name.decoded(right)).map(drop))?;
        Ok(mark)
    }

    fn write_members(
        &self,
        out: &mut impl Write,
        right: Record,
        names: &mut NameSet,
        mark: u32,
    ) -> io::Result<()> {
        for Member { name, end } in self.kept(right)? {
            let suffix = names.suffix(&name.decoded(right), mark)?;
            let rest = &right.padded[name.end as usize..end];
            [b",\"", name.written(right), suffix.as_bytes(), rest]
                .iter()
                .try_for_each(|piece| out.write_all(piece))?;
        }
        Ok(())
    }
}

/// Returns the members of a sound record, or an error if it is no object.
fn object(record: Record<'_>) -> io::Result<impl Iterator<Item = Member>> {
    members(record).ok_or_else(|| {
        let message = format!(
            "cannot join the record {}: it is no JSON object, so it has no members to join",
            Excerpt(record.bytes())
        );
        io::Error::other(Error::new(ErrorKind::Invalid, message))
    })
}

/// Writes an object that has `values` in their places, all but its closing brace.
fn write_open_object(out: &mut impl Write, values: &[PlacedValue]) -> io::Result<()> {
    for (index, value) in values.iter().enumerate() {
        let is_alike = |other: &&PlacedValue| other.names[0] == value.names[0];
        if values[..index].iter().any(|other| is_alike(&other)) {
            continue;
        }
        let name = serde_json::json!(String::from_utf8_lossy(&value.names[0]));
        write!(out, "{}{name}:", if index == 0 { '{' } else { ',' })?;
        let inner =
            values.iter().filter(is_alike).map(|it| PlacedValue { names: &it.names[1..], ..*it });
        let inner = Vec::from_iter(inner);
        match inner.iter().find(|it| it.names.is_empty()) {
            Some(whole) => out.write_all(whole.source)?,
            None => write_open_object(out, &inner).and_then(|()| out.write_all(b"}"))?,
        }
    }
    Ok(())
}
