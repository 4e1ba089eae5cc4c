//! Consecutive row groups of a file, which are one source of a job. So parts are read side by side as files are.

use std::sync::Arc;

use parquet::file::metadata::RowGroupMetaData;
use parquet::schema::types::SchemaDescriptor;

use super::bytes::{FileCursor, lease};
use super::column::ColumnChunk;
use super::column::spelling::{LONGEST_TEXT, ValueType};
use super::counts::CodeCounter;
use super::fault::{ParquetFault, ParquetResult};
use super::file::ParquetFile;
use super::footer::{FooterPiece, RowGroupRange};
use super::leaf::{LeafPath, PathFault, list_names};
use super::rows::{GroupPlan, PartPlan, RowReader};
use crate::context::Context;
use crate::error::Result;
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::projection::{PartFacts, Projection, RangeTest};
use crate::input::read::{ByteStream, ReadAt};
use crate::input::source::file::SeekableFile;
use crate::message::display::Excerpt;
use crate::message::wording::either;
use crate::sys::KIB;

/// A reader has room for a value of one part in this many of the cap. A longer one takes what the job can spare.
const PARTS_PER_LONG_VALUE: u64 = 128;
/// The bytes of text that a cell is taken to have besides its share of the pages, until a sample measures it.
const USUAL_CELL: u64 = 4;

pub struct ParquetPart {
    pub file: Arc<ParquetFile>,
    row_groups: RowGroupRange,
    /// The index of this part among those of its file.
    pub index: usize,
    /// Whether statistics may not rule the part out. That holds for a job's first, so that a notice can cite a row that
    /// the conditions have dropped.
    pub is_always_read: bool,
    plan: Option<Arc<PartPlan>>,
}

/// Binds the parts of a list of sources to a job, in order.
#[derive(Default)]
pub struct PartBinder {
    /// The latest file, and the columns that the job's paths name there.
    file: Option<OpenedFile>,
    paths: Arc<[Option<LeafPath>]>,
    /// The number of rows in the parts so far, and in those of them that statistics have ruled out.
    rows: u64,
    pub ruled_out: u64,
}

struct OpenedFile {
    file: Arc<ParquetFile>,
    schema: FooterPiece<Arc<SchemaDescriptor>>,
    handle: Arc<dyn ReadAt>,
}

impl ParquetPart {
    /// Returns the parts of `file`, of which there is at least one.
    pub fn all_of(context: &Context, name: &InputName, file: &SeekableFile) -> Result<Vec<Self>> {
        let (file, parts) = ParquetFile::new(context, name, file)?;
        let file = Arc::new(file);
        let part = |(index, row_groups)| Self {
            file: file.clone(),
            row_groups,
            index,
            is_always_read: false,
            plan: None,
        };
        Ok(parts.into_iter().enumerate().map(part).collect())
    }

    /// Opens the text of a part that is bound.
    pub fn open(&self, layout: &InputLayout) -> Result<ByteStream> {
        let (name, plan) = (&self.file.name, self.plan.clone().expect("the part is bound"));
        let reader = RowReader::new(layout, name, self.file.open()?, plan);
        Ok(Box::new(reader.map_err(|fault| fault.explain(&layout.context, name))?))
    }
}

impl PartBinder {
    pub fn bind(
        &mut self,
        context: &Context,
        projection: &Projection,
        part: &mut ParquetPart,
    ) -> Result<PartFacts> {
        let file = part.file.clone();
        let explain = |fault: Box<ParquetFault>| fault.explain(context, &file.name);
        if self.file.take_if(|latest| !Arc::ptr_eq(&latest.file, &file)).is_some()
            || self.file.is_none()
        {
            let handle = file.open()?;
            let schema = file.footer.schema(&context.budget, &*handle).map_err(explain)?;
            let paths = find_paths(&schema.value, projection).map_err(explain)?;
            // The files of a data set share one list.
            if *paths != *self.paths {
                self.paths = paths.into();
            }
            self.file = Some(OpenedFile { file: file.clone(), schema, handle });
        }
        self.plan(context, projection, part).map_err(explain)
    }

    fn plan(
        &mut self,
        context: &Context,
        projection: &Projection,
        part: &mut ParquetPart,
    ) -> ParquetResult<PartFacts> {
        let OpenedFile { file, schema, handle } =
            self.file.as_ref().expect("it was opened just now");
        let (data, paths) = (&file.footer.data, self.paths.iter().flatten());
        let mut input = FileCursor::new(handle.clone(), data.clone(), KIB);
        let longest_value = (context.usable_cap / PARTS_PER_LONG_VALUE) as usize;
        let (mut groups, mut is_needed) = (Vec::new(), part.is_always_read);
        for group in part.row_groups.decode(&context.budget, handle, &schema.value) {
            let group = &group?.value;
            is_needed |= projection.tests.iter().all(|test| may_pass(test, &self.paths, group));
            let chunks = paths.clone().map(|path| ColumnChunk::of(group.column(path.index), data));
            let rows = group.num_rows() as u64;
            groups.extend(
                (rows > 0)
                    .then_some(GroupPlan { rows, chunks: chunks.collect::<ParquetResult<_>>()? }),
            );
        }
        let (rows, first_number) = (groups.iter().map(|group| group.rows).sum::<u64>(), self.rows);
        self.rows += rows;
        if !is_needed {
            self.ruled_out += rows;
            groups.clear();
        }
        let mut memory = projection.counted.as_ref().map_or(0, CodeCounter::memory);
        for (index, path) in paths.enumerate() {
            let mut each = groups
                .iter()
                .map(|it| it.chunks[index].memory(&path.leaf, &mut input, longest_value));
            memory += each.try_fold(0, |most, own| own.map(|own| own.max(most)))?;
        }
        let chunks = || groups.iter().flat_map(|group| &group.chunks);
        let stored_size = chunks().map(|chunk| chunk.stored_size).sum::<u64>().max(1);
        let cells = rows.saturating_mul(USUAL_CELL * (1 + self.paths.len() as u64));
        let text_size = chunks()
            .map(|chunk| chunk.size)
            .fold(if is_needed { cells } else { 0 }, u64::saturating_add);
        let size = size_of::<PartPlan>()
            + groups.len() * (size_of::<GroupPlan>() + 16)
            + chunks().count() * size_of::<ColumnChunk>();
        groups.shrink_to_fit();
        part.plan = Some(Arc::new(PartPlan {
            _lease: lease(&context.budget, "footer", size)?,
            paths: self.paths.clone(),
            groups,
            data_end: data.end,
            rows,
            stored_size,
            first_number: projection.numbers_rows.then_some(first_number),
            counted: projection.counted.clone(),
        }));
        Ok(PartFacts { rows_before: part.row_groups.rows.start, stored_size, text_size, memory })
    }
}

/// Finds the column of each path. Fails unless each field of the job has one.
fn find_paths(
    schema: &SchemaDescriptor,
    projection: &Projection,
) -> ParquetResult<Vec<Option<LeafPath>>> {
    let (unfit, all) =
        (|why| Err(Box::new(ParquetFault::Unfit(why))), schema.root_schema().get_fields());
    if projection.lacks_fields {
        let flag = either("-f", "Key::fields");
        return unfit(format!(
            "it is Parquet, whose rows are no lines; name some of its columns with {flag}: {}",
            list_names(all)
        ));
    }
    let found = Vec::from_iter(projection.paths.iter().map(|names| LeafPath::find(schema, names)));
    for (field, columns) in &projection.fields {
        if columns.iter().all(|&column| found[column].is_err()) {
            let name = Excerpt(field.as_bytes());
            return unfit(match columns.last().map(|&own| &found[own]) {
                Some(Err(PathFault::List)) => {
                    format!(
                        "{name} leads to a list or a map there; add the index of an element, as in tags.0"
                    )
                }
                Some(Err(PathFault::Struct(fields))) => {
                    format!("{name} is a struct there; add a dot and one of {}", list_names(fields))
                }
                _ => format!(
                    "it has no column {name}, only {}; use one of these names",
                    list_names(all)
                ),
            });
        }
    }
    let mut paths = Vec::from_iter(found.into_iter().map(Result::ok));
    for &column in &projection.term_columns {
        paths[column].iter_mut().for_each(|path| path.leaf.gives_terms = true);
    }
    Ok(paths)
}

/// Returns false only if the statistics of `group` show that no row passes `test`.
fn may_pass(test: &RangeTest, paths: &[Option<LeafPath>], group: &RowGroupMetaData) -> bool {
    let verdict = || {
        let LeafPath { index, leaf, .. } = paths[test.column].as_ref()?;
        // Old writers compared bytes as signed numbers.
        let statistics =
            group.column(*index).statistics().filter(|it| !it.is_min_max_deprecated())?;
        let (order, rooms) = (leaf.value_type.order()?, &mut [[0; LONGEST_TEXT]; 2]);
        let mut rooms = rooms.iter_mut();
        let [least, greatest] =
            [statistics.min_bytes_opt()?, statistics.max_bytes_opt()?].map(|value| {
                let room = rooms.next()?;
                match leaf.value_type {
                    ValueType::Bytes => Some(value),
                    spelt if leaf.width == Some(value.len()) => {
                        spelt.spell(value, room).map(|length| &room[..length])
                    }
                    _ => None,
                }
            });
        Some((test.may_hold)(order, [least?, greatest?]))
    };
    verdict().unwrap_or(true)
}
