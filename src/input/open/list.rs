//! A job's sources before the job knows how to read their text, which a tally among them may decide.

use std::sync::Arc;

use super::Discovery;
use super::spec::Input;
use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::format::Framing;
use crate::input::header::spec::Print;
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::parquet::part::PartBinder;
use crate::input::scan::bookmark::Bookmark;
use crate::input::scan::directives::Directives;
use crate::input::scan::read_ahead::ReadAhead;
use crate::input::scan::{BlockScan, positions};
use crate::input::source::{Source, SourceKind};
use crate::message::wording::either;
use crate::sys::memory::budget::Lease;
use crate::tally::TallyFile;

/// What a job allows while its inputs are opened.
#[derive(Clone, Copy, Default)]
pub struct OpenRules<'a> {
    /// Whether tallies and Parquet are ordinary bytes, as in `sort`.
    pub is_plain: bool,
    pub refuses_directories: bool,
    /// Whether a compressed tar may be one source, which needs no copy. The job then cannot tell its members in advance.
    pub streams_archives: bool,
    /// A check of the job's options, which runs before the job waits to see whether a pipe holds a container. Without
    /// one, the job does not wait.
    pub before_waiting: Option<&'a dyn Fn() -> Result<()>>,
}

/// A list of sources whose headers have not been read yet.
pub struct Sources {
    pub context: Context,
    pub sources: Vec<Source>,
    /// The lease on the memory of `sources`.
    pub list: Lease,
}

impl Sources {
    /// Opens `inputs` without waiting for any pipe.
    pub fn open(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Self> {
        Ok(Self::open_each(
            context,
            [inputs],
            OpenRules { streams_archives: true, ..OpenRules::default() },
        )?
        .remove(0))
    }

    /// Opens several lists of inputs that one job reads separately, the first of them last.
    pub fn open_each(
        context: &Context,
        lists: impl IntoIterator<Item = impl IntoIterator<Item = Result<Input>>>,
        rules: OpenRules,
    ) -> Result<Vec<Self>> {
        let mut discovery = Discovery::new(context);
        discovery.streams_archives = rules.streams_archives;
        (discovery.is_plain, discovery.takes_directories) =
            (rules.is_plain, !rules.refuses_directories);
        let open = |inputs| {
            let (sources, list) = discovery.next_list(inputs)?;
            Ok(Self { context: context.clone(), sources, list })
        };
        let mut lists: Vec<_> = lists.into_iter().map(open).collect::<Result<_>>()?;
        if let Some(check) = rules.before_waiting.filter(|_| discovery.has_pipes()) {
            check()?;
            for number in (1..lists.len()).chain([0]) {
                let (more, is_blocked) =
                    discovery.open_pipes(number, &mut lists[number].sources)?;
                lists[number].list.absorb(more);
                if is_blocked {
                    break;
                }
            }
        }
        discovery.finish().map(|()| lists)
    }

    pub fn has_parquet(&self) -> bool {
        self.sources.iter().any(|source| source.part().is_some())
    }

    pub fn may_have_text(&self) -> bool {
        self.sources.iter().any(Source::may_have_text)
    }

    /// Opens `input` as a tally, and fails if it is anything else.
    pub fn only_tally(context: &Context, input: Input) -> Result<Arc<TallyFile>> {
        let name = input.name();
        let is_directory = matches!(&name, InputName::Path(path) if path.is_dir());
        let tally = if is_directory {
            None
        } else {
            Self::first_tally(&[Self::open(context, [Ok(input)])?])?
        };
        tally.ok_or_else(|| {
            let fault = format!(
                "it is not a tally; make one with {}",
                either("`linemill count --save`", "Count::save")
            );
            name.refuse(ErrorKind::Invalid, fault)
        })
    }

    /// Returns the first tally that is a file, or else the first stream if it holds a tally.
    /// Later streams are left alone, since their writer may be waiting until the first stream has been read.
    pub fn first_tally(lists: &[Self]) -> Result<Option<Arc<TallyFile>>> {
        if let Some(tally) = lists.iter().flat_map(|list| &list.sources).find_map(Source::tally) {
            return Ok(Some(tally));
        }
        for Self { context, sources, .. } in lists {
            for source in sources {
                if let SourceKind::Stream(stream) = &source.body {
                    stream.rest.lock().peek(context, source)?;
                    return Ok(source.tally());
                }
            }
        }
        Ok(None)
    }

    /// Reads the headers of the files and makes the scan.
    /// `print`, if given, gets the header of the first input that is not empty.
    pub fn into_scan(self, layout: InputLayout, mut print: Option<Print>) -> Result<BlockScan> {
        let Self { context, sources, list } = self;
        print = print.filter(|_| !layout.header_spec.is_none());
        let mut parts = PartBinder::default();
        let settle = |source: Source| {
            let mut print_due = |bytes: &[u8]| print.as_mut().map_or(Ok(()), |print| print(bytes));
            let source = source.settle(&layout, &mut parts, &mut print_due)?;
            // A later stream stays unopened, since its writer may be waiting until an earlier stream has been read.
            if let (Some(stream), Some(print)) = (source.live_stream(), &mut print) {
                stream.lock().open(&layout, &source, print)?;
            }
            print = print.take().filter(|_| source.header().was_empty);
            Ok(source)
        };
        let mut sources: Vec<_> = sources.into_iter().map(settle).collect::<Result<_>>()?;
        positions::reserve_positions(&mut sources)?;
        // Records that are printed together have one dialect, which is that of the first header.
        let dialect = layout.printed_columns().map(|(_, columns)| columns.dialect);
        let framing = Framing { csv: dialect.or(layout.framing.csv), ..layout.framing };
        let (layout, directives) =
            (Arc::new(layout), Directives::new(&context, framing, sources.len())?);
        Ok(BlockScan {
            context,
            framing,
            layout,
            sources,
            keeps_streams: false,
            bookmark: Bookmark::default(),
            digest: 0,
            read_ahead: ReadAhead::default(),
            directives,
            ruled_out: parts.ruled_out,
            list,
        })
    }
}
