//! The columns before the key in the table for people.

use std::io::{self, Write};

use indicatif::HumanCount;

const BAR_CELLS: usize = 20;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub struct TableLayout {
    records: u64,
    largest_count: u64,
    count_width: usize,
}

impl TableLayout {
    pub fn new(records: u64, largest_count: u64) -> Self {
        let count_width = HumanCount(largest_count).to_string().len().max("count".len());
        Self { records, largest_count, count_width }
    }

    pub fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        self.write_columns(out, "count", "share", "")?;
        out.write_all(b"key\n")
    }

    pub fn write_figures(&self, out: &mut impl Write, count: u64) -> io::Result<()> {
        let share = match 100.0 * count as f64 / self.records as f64 {
            _ if count == 0 => return self.write_columns(out, "0", "0%", ""),
            ..0.01 => "<0.01%".into(),
            percent => format!("{percent:.2}%"),
        };
        let eighths = (count as f64 / self.largest_count as f64 * (8 * BAR_CELLS) as f64)
            .round()
            .max(1.0) as usize;
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        self.write_columns(out, &HumanCount(count).to_string(), &share, &bar)
    }

    fn write_columns(
        &self,
        out: &mut impl Write,
        count: &str,
        share: &str,
        bar: &str,
    ) -> io::Result<()> {
        write!(out, "{count:>width$} {share:>7}  {bar:<BAR_CELLS$}  ", width = self.count_width)
    }
}
