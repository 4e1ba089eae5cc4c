//! The list that `-f` takes.

/// The most fields that the ranges of a list may stand for.
const MOST_FIELDS: usize = 4096;

/// Splits `list` at commas, except at `\,`.
pub fn items(list: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for piece in list.split(',') {
        match items.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.replace_range(last.len() - 1.., &format!(",{piece}")),
            None => items.push(piece.into()),
        }
    }
    items
}

pub enum ListItem {
    Field(String),
    /// All the fields from this index on.
    Rest(usize),
}

/// Parses a list of fields. With `has_positions`, a range such as `2-4` is expanded to its fields.
pub fn parse(list: &str, has_positions: bool) -> Result<Vec<ListItem>, String> {
    let mut parsed = Vec::new();
    for item in items(list) {
        let range = item.split_once('-').filter(|_| has_positions);
        match range.and_then(|(first, last)| Some((position(first)?, last, position(last)))) {
            Some((first @ 1.., "", _)) => parsed.push(ListItem::Rest(first - 1)),
            Some((first, _, Some(last))) if first <= last => {
                parsed.extend(
                    (first..=last).take(MOST_FIELDS + 1).map(|n| ListItem::Field(n.to_string())),
                );
            }
            _ => parsed.push(ListItem::Field(item)),
        }
        if parsed.len() > MOST_FIELDS {
            return Err(format!(
                "it has more than {MOST_FIELDS} fields; write N- for all from N on"
            ));
        }
    }
    Ok(parsed)
}

pub fn position(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
