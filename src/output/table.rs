//! The columns that precede the key in the table format: the amount, the position if there is one, the amount's share
//! and a bar.

use std::io::{self, Write};

use crate::agg::{ColumnStats, Decimal, Row};
use crate::key::KeyShape;
use crate::message::display::HumanCount;

const POSITION: &str = "position";
const BAR_CELLS: usize = 20;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub struct TableLayout {
    title: &'static str,
    total: f64,
    largest: f64,
    places: usize,
    count_width: usize,
    /// The width of the positions and the gap before them, or 0 if rows have none.
    position_width: usize,
}

impl TableLayout {
    pub fn new(records: u64, stats: ColumnStats, shape: &KeyShape) -> Self {
        let aggregation = shape.aggregation;
        let title = aggregation.title();
        let total = if aggregation.has_terms() { stats.total().to_f64() } else { records as f64 };
        let (largest, places) = (stats.largest(), stats.places as usize);
        let widest = figure(largest, places).len() + usize::from(stats.has_negative);
        Self {
            title,
            total,
            largest: largest.to_f64(),
            places,
            count_width: widest.max(title.len()),
            position_width: shape
                .span
                .map_or(0, |span| 2 + HumanCount(span).to_string().len().max(POSITION.len())),
        }
    }

    pub fn header(&self) -> String {
        self.columns([self.title, if self.position_width > 0 { POSITION } else { "" }, "share", ""])
    }

    pub fn write_figures(&self, out: &mut impl Write, row: Row) -> io::Result<()> {
        let (amount, first) =
            (row.amount, row.first.map(|it| HumanCount(it).to_string()).unwrap_or_default());
        let (figure, size) =
            (figure(amount.decimal(), self.places), amount.decimal().to_f64().abs());
        let share = match 100.0 * size / self.total {
            _ if size == 0.0 => {
                return out.write_all(self.columns([&figure, &first, "0%", ""]).as_bytes());
            }
            // The total of a tally's sums is not known without reading it all.
            _ if self.total == 0.0 => String::new(),
            ..0.01 => "<0.01%".into(),
            percent => format!("{percent:.2}%"),
        };
        let eighths = (size / self.largest * (8 * BAR_CELLS) as f64).round().max(1.0) as usize;
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        out.write_all(self.columns([&figure, &first, &share, &bar]).as_bytes())
    }

    fn columns(&self, [count, first, share, bar]: [&str; 4]) -> String {
        let Self { count_width, position_width, .. } = *self;
        format!("{count:>count_width$}{first:>position_width$} {share:>7}  {bar:<BAR_CELLS$}")
    }
}

/// Formats `number` with commas, and pads it with spaces to `places` decimals so that the points line up.
fn figure(number: Decimal, places: usize) -> String {
    let text = number.to_string();
    let (whole, fraction) = with_commas(&text);
    format!("{whole}{fraction:<0$}", places + usize::from(places > 0))
}

/// Splits a plain decimal before its point, and puts commas between the thousands.
pub fn with_commas(number: &str) -> (String, &str) {
    let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    let (sign, size) = whole.split_at(usize::from(whole.starts_with('-')));
    (size.parse().map_or(whole.into(), |size| format!("{sign}{}", HumanCount(size))), fraction)
}

/// Words a count of things for the last line of a table.
pub fn counted(count: u64, thing: &str) -> String {
    format!("{} {thing}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
