//! Reads the chunks of one column, as batches of entries. An entry has its levels, and a cell if it is at the highest
//! definition level.

pub mod cells;
pub mod dictionary;
mod short_cell;
pub mod spelling;

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::CompressionCodec;
use parquet::file::metadata::ColumnChunkMetaData;

use self::cells::{BATCH_TEXT, CellText, NULL_PLACE};
use self::dictionary::Dictionary;
use self::spelling::ValueType;
use crate::format::FieldPlace;
use crate::input::parquet::bytes::{ByteSource, FileCursor, HeldBytes, lease};
use crate::input::parquet::fault::{ParquetFault, ParquetResult, damaged, unsupported};
use crate::input::parquet::leaf::Leaf;
use crate::input::parquet::page::decompressed::{PageBytes, READ_SIZE};
use crate::input::parquet::page::header::{PageHeader, PageKind, RLE};
use crate::input::parquet::page::hybrid::HybridDecoder;
use crate::input::parquet::page::values::PageValues;
use crate::input::read::ReadAt;
use crate::sys::KIB;
use crate::sys::memory::budget::{Budget, Lease};

pub const BATCH_ENTRIES: usize = 512;
/// The size at which most writers end a page.
const USUAL_PAGE: u64 = 1100 * KIB as u64;
/// The heap bytes of a reader, and the room for the cells of a batch.
const FIXED_MEMORY: usize = READ_SIZE + size_of::<ColumnReader>() + KIB;
const BATCH_ROOM: usize = 3 * BATCH_TEXT;

/// Where the pages of a column chunk lie.
#[derive(Clone, Copy)]
pub struct ColumnChunk {
    start: u64,
    pub stored_size: u64,
    pub size: u64,
    entries: u64,
    codec: CompressionCodec,
}

impl ColumnChunk {
    /// Checks that the chunk starts within `data`. Its size is only a hint, since old writers got that wrong.
    pub fn of(metadata: &ColumnChunkMetaData, data: &Range<u64>) -> ParquetResult<Self> {
        let first_data = Some(metadata.data_page_offset());
        let offsets = metadata.dictionary_page_offset().into_iter().chain(first_data);
        let start = offsets.filter(|&offset| offset > 0).min().unwrap_or(0) as u64;
        let entries = metadata.num_values().max(0) as u64;
        if entries > 0 && !data.contains(&start) {
            return Err(damaged("a column starts outside the file"));
        }
        Ok(Self {
            start: start.min(data.end),
            stored_size: (metadata.compressed_size().max(0) as u64).min(data.end),
            size: metadata.uncompressed_size().clamp(0, 1 << 48) as u64,
            entries,
            codec: metadata.compression_codec(),
        })
    }

    /// Estimates the memory that a reader needs, from the headers of the first pages. `input` reaches to the end of all.
    pub fn memory(
        &self,
        leaf: &Leaf,
        input: &mut FileCursor,
        longest_value: usize,
    ) -> ParquetResult<usize> {
        let (end, mut dictionary) = (input.unread.end, 0);
        let (mut page, mut header) = (0, PageHeader::default());
        input.unread.start = self.start;
        while self.entries > 0 && matches!(header.kind, PageKind::Other | PageKind::Dictionary) {
            header = PageHeader::read(input)?;
            if header.kind == PageKind::Dictionary {
                dictionary = Dictionary::memory(&header, leaf).iter().sum();
            }
            input.unread = header.stored.clone();
            if header.kind == PageKind::SplitData {
                input.skip(header.levels.iter().sum::<usize>() as u64)?;
            }
            // Later pages are as a rule of the same size, but the first may hold only a dictionary's codes.
            let size = header.size.max(self.size.min(USUAL_PAGE) as usize);
            page = page.max(
                PageBytes::memory(self.codec, input, size)? + PageValues::memory(&header, leaf),
            );
            input.unread = header.stored.end..end;
        }
        let bits = leaf.levels.iter().map(|&most| level_bits(most) as usize).sum::<usize>();
        let values =
            if leaf.width.is_none() { 2 * longest_value.min(self.size as usize) } else { 0 };
        Ok(FIXED_MEMORY + BATCH_ROOM + dictionary + page + header.entries * bits / 7 + values)
    }
}

fn level_bits(highest: u32) -> u8 {
    (u32::BITS - highest.leading_zeros()) as u8
}

/// The repetition or the definition levels of a page.
struct Levels {
    bytes: HeldBytes,
    decoder: HybridDecoder,
    decoded: [u32; BATCH_ENTRIES],
    /// The level that fills all of `decoded`, if one is known to. Most columns have no other.
    run: Option<u32>,
}

impl Levels {
    fn decode(&mut self, count: usize, highest: u32) -> ParquetResult<()> {
        if self.decoder.skip_run(highest, count) {
            if self.run.replace(highest) != Some(highest) {
                self.decoded.fill(highest);
            }
            return Ok(());
        }
        self.run = None;
        self.decoder.read(&mut self.bytes, &mut self.decoded[..count])?;
        let is_too_high =
            self.decoded[..count].iter().fold(false, |any, &level| any | (level > highest));
        if is_too_high { Err(damaged("a level is too high")) } else { Ok(()) }
    }
}

/// Some consecutive entries of a column.
pub struct ColumnBatch<'a> {
    /// The repetition levels and the definition levels. Either is all zeros if the column has none.
    pub levels: [&'a [u32]; 2],
    pub places: &'a [FieldPlace],
    pub text: &'a [u8],
}

pub struct ColumnReader {
    leaf: Leaf,
    codec: CompressionCodec,
    /// The offsets from the next page's header to the end of all pages.
    pages: Range<u64>,
    /// How many entries of the chunk are in later pages.
    later_entries: u64,
    /// How many entries of the page have not had their levels decoded.
    page_entries: usize,
    levels: [Levels; 2],
    /// The indices among the decoded levels of the current batch, and where those levels end.
    batch: Range<usize>,
    decoded: usize,
    values: PageValues,
    dictionary: Dictionary,
    cells: CellText,
    places: [FieldPlace; BATCH_ENTRIES],
    /// The codes of the batch's values, and whether each of its entries has one.
    codes: [u32; BATCH_ENTRIES],
    has_only_codes: bool,
    _lease: Lease,
}

impl ColumnReader {
    /// Makes a reader for chunks whose pages lie before the offset `end`.
    pub fn new(
        budget: &Budget,
        file: Arc<dyn ReadAt>,
        end: u64,
        leaf: Leaf,
    ) -> ParquetResult<Box<Self>> {
        let _lease = lease(budget, "column", FIXED_MEMORY)?;
        let levels = [(); 2].map(|()| Levels {
            bytes: HeldBytes::new(budget),
            decoder: HybridDecoder::default(),
            decoded: [0; _],
            run: Some(0),
        });
        let page = PageBytes::new(budget, FileCursor::new(file, 0..0, READ_SIZE));
        Ok(Box::new(Self {
            leaf,
            codec: CompressionCodec::UNCOMPRESSED,
            pages: end..end,
            later_entries: 0,
            page_entries: 0,
            levels,
            batch: 0..0,
            decoded: 0,
            values: PageValues::new(budget, page),
            dictionary: Dictionary::new(budget),
            cells: CellText::new(budget, "value"),
            places: [NULL_PLACE; _],
            codes: [0; _],
            has_only_codes: false,
            _lease,
        }))
    }

    /// Starts on `chunk`. Any chunk before must have been read to its end.
    pub fn begin(&mut self, chunk: &ColumnChunk) {
        (self.codec, self.pages.start, self.later_entries) =
            (chunk.codec, chunk.start, chunk.entries);
        self.dictionary.clear();
    }

    pub fn batch(&self) -> ColumnBatch<'_> {
        let of_codes = self.dictionary.text().filter(|_| self.values.has_codes());
        ColumnBatch {
            levels: self.levels.each_ref().map(|levels| &levels.decoded[self.batch.clone()]),
            places: &self.places[..self.batch.len()],
            text: of_codes.unwrap_or(&self.cells.text),
        }
    }

    /// Moves to the next batch, which is empty only at the end of the chunk. Returns whether it has entries.
    pub fn advance(&mut self) -> ParquetResult<bool> {
        self.cells.clear(BATCH_ROOM)?;
        if self.batch.end == self.decoded && !self.decode_levels()? {
            return Ok(false);
        }
        let (rest, highest) = (self.batch.end..self.decoded, self.leaf.levels[1]);
        let definitions = &self.levels[1].decoded[rest.clone()];
        let wanted = match self.levels[1].run {
            Some(level) if level == highest => rest.len(),
            _ => definitions.iter().map(|&level| u32::from(level == highest)).sum::<u32>() as usize,
        };
        let mut count = self.read_values(wanted)?;
        self.has_only_codes = self.values.has_codes() && wanted == rest.len();
        let definitions = &self.levels[1].decoded[rest.clone()];
        let mut with_values =
            definitions.iter().enumerate().filter(|(_, level)| **level == highest);
        let length = match count {
            _ if wanted == rest.len() => count,
            _ if count == wanted => rest.len(),
            _ => with_values.nth(count).map_or(rest.len(), |(index, _)| index),
        };
        // The places move up to their entries, the last first.
        for index in (0..length).rev().take_while(|_| wanted < rest.len()) {
            let has_value = definitions[index] == highest;
            count -= usize::from(has_value);
            self.places[index] = if has_value { self.places[count] } else { NULL_PLACE };
        }
        self.batch = rest.start..rest.start + length;
        Ok(true)
    }

    /// Returns the code of each entry of the batch and the size of their dictionary, if all have one that may be counted.
    pub fn codes(&self) -> Option<(&[u32], usize)> {
        let values = self.dictionary.countable().filter(|_| self.has_only_codes)?;
        Some((&self.codes[..self.batch.len()], values))
    }

    /// Returns the cell of one of those codes.
    pub fn cell_of(&self, code: usize) -> &[u8] {
        self.dictionary.cell(code)
    }

    /// Makes cells of up to `wanted` values, and of at least one unless that is 0. Returns how many there are.
    fn read_values(&mut self, wanted: usize) -> ParquetResult<usize> {
        let Self { leaf, values, dictionary, cells, places, codes, .. } = self;
        let wanted = wanted.min(BATCH_TEXT / leaf.width.unwrap_or(0).max(1) + 1);
        if values.has_codes() {
            let codes = &mut codes[..wanted];
            values.codes(codes)?;
            return dictionary.look_up(leaf, codes, places, cells).map(|()| wanted);
        }
        let mut count = 0;
        match leaf.width {
            Some(width) => {
                while count < wanted {
                    let (more, bytes) = values.several(width, wanted - count)?;
                    cells.push_all(leaf, bytes.bytes(), width, &mut places[count..count + more])?;
                    count += more;
                }
            }
            None => {
                while count < wanted && cells.filled < BATCH_TEXT {
                    let mut short = 0;
                    if leaf.value_type == ValueType::Bytes
                        && let Some(page) = values.plain_page()
                    {
                        let read;
                        [short, read] =
                            cells.push_short(leaf, page.ahead(1)?, &mut places[count..wanted])?;
                        page.consume(read);
                    }
                    if short == 0 {
                        places[count] = cells.push(leaf, values.next()?)?;
                    }
                    count += short.max(1);
                }
            }
        }
        Ok(count)
    }

    /// Decodes the next levels, and returns false if there are none.
    fn decode_levels(&mut self) -> ParquetResult<bool> {
        (self.batch, self.decoded) = (0..0, 0);
        while self.page_entries == 0 {
            self.values.page.finish()?;
            if self.later_entries == 0 {
                return Ok(false);
            }
            self.begin_page()?;
        }
        self.decoded = self.page_entries.min(BATCH_ENTRIES);
        self.page_entries -= self.decoded;
        for (levels, highest) in self.levels.iter_mut().zip(self.leaf.levels).filter(|it| it.1 > 0)
        {
            levels.decode(self.decoded, highest)?;
        }
        Ok(true)
    }

    fn begin_page(&mut self) -> ParquetResult<()> {
        let page = &mut self.values.page;
        page.input.unread = self.pages.clone();
        let header = PageHeader::read(&mut page.input)?;
        self.pages.start = header.stored.end;
        header.verify(&mut page.input)?;
        page.input.unread = header.stored.clone();
        match header.kind {
            PageKind::Other => return Ok(()),
            PageKind::Dictionary => {
                page.begin(self.codec, header.size)?;
                self.values.begin(&header, &self.leaf)?;
                return self.dictionary.load(&header, &self.leaf, &mut self.values);
            }
            PageKind::Data => {
                page.begin(self.codec, header.size)?;
                for (index, levels) in
                    self.levels.iter_mut().enumerate().filter(|it| self.leaf.levels[it.0] > 0)
                {
                    if header.levels[index] != RLE {
                        return Err(unsupported(
                            "levels in the encoding that was given up in 2013",
                        ));
                    }
                    let length = Some(u32::from_le_bytes(page.array()?) as usize)
                        .filter(|&it| it <= page.remaining());
                    levels.bytes.fill(page, length.ok_or_else(long_levels)?)?;
                }
            }
            PageKind::SplitData => {
                let length = header.levels.iter().sum::<usize>();
                let size =
                    header.size.checked_sub(length).filter(|_| length as u64 <= page.input.left());
                let size = size.ok_or_else(long_levels)?;
                for (levels, length) in self.levels.iter_mut().zip(header.levels) {
                    levels.bytes.fill(&mut page.input, length)?;
                }
                page.begin(
                    if header.is_uncompressed {
                        CompressionCodec::UNCOMPRESSED
                    } else {
                        self.codec
                    },
                    size,
                )?;
            }
        }
        for (levels, highest) in self.levels.iter_mut().zip(self.leaf.levels) {
            levels.decoder = HybridDecoder::new(level_bits(highest))?;
        }
        self.later_entries = (self.later_entries.checked_sub(header.entries as u64))
            .ok_or_else(|| damaged("a page has more values than its column"))?;
        self.page_entries = header.entries;
        self.values.begin(&header, &self.leaf)
    }
}

fn long_levels() -> Box<ParquetFault> {
    damaged("its levels are longer than their page")
}
