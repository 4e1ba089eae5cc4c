//! The names under which `select` prints fields.

use super::plan::{KeyPart, KeyPlan};
use crate::format::csv::columns::Columns;

#[derive(Default)]
pub struct FieldTitles {
    pub names: Vec<String>,
    /// The position of the first field that comes after those with names, if the list ends with an open range.
    pub rest: Option<usize>,
    /// Whether a header has given names to the fields of that range, so that only a ragged row has more.
    pub covers_all: bool,
    /// Whether more fields follow an open range, so that the names do not tell which is which.
    pub has_inner_range: bool,
}

impl KeyPlan {
    /// Whether the titles depend on the header of a table.
    pub fn has_positions_in_table(&self) -> bool {
        let is_a_position = |part: &KeyPart| {
            part.slot().is_none_or(|slot| self.fields[slot].name.parse::<i64>().is_ok())
        };
        self.framing.csv.is_some()
            && self.key.fields.is_some()
            && self.parts.iter().any(is_a_position)
    }

    /// Names each field as it was written. A position in a table is named by `columns`, and a group by its own name.
    pub fn titles(&self, columns: Option<&Columns>) -> FieldTitles {
        let is_a_range = |part: &KeyPart| matches!(part, KeyPart::Rest(_));
        let has_inner_range = self.parts.iter().rev().skip(1).any(is_a_range);
        let mut titles = FieldTitles {
            has_inner_range,
            covers_all: columns.is_some(),
            ..FieldTitles::default()
        };
        if let Some(pattern) = &self.regex {
            let groups = pattern
                .regex
                .group_info()
                .all_names()
                .skip(1)
                .map(|(.., name)| name.filter(|_| self.parts.len() == 1));
            let names = self.shape.names.iter().zip(groups.chain(std::iter::repeat(None)));
            titles.names = names.map(|(usual, group)| group.unwrap_or(usual).to_owned()).collect();
            return FieldTitles { has_inner_range: self.shape.has_open_range, ..titles };
        }
        let header = columns.into_iter().flat_map(Columns::names);
        let header = Vec::from_iter(header.map(|name| String::from_utf8_lossy(&name).into_owned()));
        for (part, usual) in self.parts.iter().zip(&self.shape.names) {
            match *part {
                KeyPart::Whole => titles.names.push(usual.clone()),
                KeyPart::Rest(index) => {
                    titles.names.extend(header.iter().skip(index).cloned());
                    titles.rest = Some(header.len().max(index) + 1);
                }
                KeyPart::Slot(slot) => {
                    let name = &self.fields[slot].name;
                    let index = name.parse::<isize>().ok().and_then(|position| match position {
                        ..0 => header.len().checked_add_signed(position),
                        _ => usize::try_from(position - 1).ok(),
                    });
                    let column =
                        index.and_then(|index| header.get(index)).filter(|it| !it.is_empty());
                    titles.names.push(
                        column
                            .map_or(name.strip_prefix('=').unwrap_or(name), String::as_str)
                            .into(),
                    );
                }
            }
        }
        titles
    }
}
