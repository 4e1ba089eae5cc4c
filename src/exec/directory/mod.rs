//! An output directory, which gets one file for each input, with its name, its header and its compression.
//!
//! The job's text is cut into pieces of a fixed size. Threads of their own compress those side by side and write them in
//! turn, so one file is open at a time.

mod dealer;
mod files;
mod members;
mod plan;

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use parking_lot::Mutex;

pub use self::dealer::RecordDealer;
use self::files::{DirectoryFiles, DraftGuard};
use self::members::{MemberEncoder, piece_size};
pub use self::plan::DirectoryPlan;
use super::filter::FilterOutputs;
#[cfg(feature = "parquet")]
use super::parquet::RowCopier;
use super::scan::KeyScan;
use crate::context::{Context, first_cause};
use crate::error::{Error, Result};
use crate::input::InputLayout;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::monitor::STOP_CHECK_INTERVAL;
use crate::sys::thread::turns::{Output, Turns};

/// The threads that compress take at most one part in this many of the memory, unless there is only one.
const PARTS_PER_ENCODERS: usize = 3;
/// The stack and the small allocations of such a thread.
const THREAD_MEMORY: usize = 64 * KIB;

pub struct OutputDirectory {
    pub plan: DirectoryPlan,
    /// The header of every file, if it is not that of its input.
    pub header: Option<Vec<u8>>,
    pub guard: DraftGuard,
    context: Context,
    layout: Arc<InputLayout>,
    /// What copies the kept rows, if the inputs are Parquet.
    #[cfg(feature = "parquet")]
    copier: Option<RowCopier>,
}

/// The files that will replace their inputs.
#[must_use]
pub struct HeldFiles {
    files: DirectoryFiles,
    plan: DirectoryPlan,
}

impl HeldFiles {
    pub fn replace_inputs(self) -> Result<()> {
        self.files.replace_inputs(&self.plan)
    }
}

struct Piece {
    number: u64,
    file: usize,
    text: Pages,
    length: usize,
    starts_file: bool,
    ends_file: bool,
}

impl OutputDirectory {
    /// Plans the outputs of `printed` under `root`. `others` are the job's other inputs.
    pub fn new(
        context: &Context,
        root: &Path,
        printed: &KeyScan,
        others: &[KeyScan],
    ) -> Result<Self> {
        let plan = DirectoryPlan::new(context, root, &printed.input, others)?;
        Ok(Self {
            plan,
            header: None,
            guard: |step| step(),
            context: context.clone(),
            layout: printed.input.layout.clone(),
            #[cfg(feature = "parquet")]
            copier: RowCopier::of(&printed.input)?,
        })
    }

    /// Runs `job` with the files as the output of its kept records. Every file is then in place, but for those that are
    /// held.
    pub fn write(self, job: impl FnOnce(FilterOutputs) -> Result<()>) -> Result<HeldFiles> {
        self.plan.create_root()?;
        #[cfg(feature = "parquet")]
        if let Some(copier) = &self.copier {
            return self.copy_rows(copier, job).map(|files| HeldFiles { files, plan: self.plan });
        }
        let (context, codecs) = (&self.context, self.plan.files.iter().map(|file| file.codec));
        let size = codecs.clone().map(piece_size).max().unwrap_or(1);
        let each = codecs.map(MemberEncoder::memory).max().unwrap_or(0) + THREAD_MEMORY;
        let affordable = context.budget.available() / PARTS_PER_ENCODERS / (each + 2 * size);
        // With a single buffer the job waits for each piece to be written, but the least cap then still holds a decoder.
        let (threads, buffers) =
            (affordable.clamp(1, context.threads), (2 * affordable).clamp(1, 2 * context.threads));
        let encoders = context.budget.lease_for_heap(threads * each)?;
        let ((full, pieces), (used, empty)) = (channel(), channel());
        for _ in 0..buffers {
            used.send(Pages::new(&context.budget, size)?).expect("the receiver is at hand");
        }
        let (pieces, turns) = (
            Mutex::new(pieces),
            Turns::new(&context.monitor, DirectoryFiles::new(context, self.guard)),
        );
        thread::scope(|scope| {
            let cutter = Mutex::new(PieceCutter {
                directory: &self,
                full,
                empty,
                piece: None,
                files: 0,
                pieces: 0,
            });
            let spawn = |used| {
                let work = || {
                    self.compress(&pieces, used, &turns).inspect_err(|_| context.monitor.abandon())
                };
                thread::Builder::new()
                    .spawn_scoped(scope, work)
                    .map_err(|cause| Error::io("start a thread", cause))
            };
            let workers: Vec<_> =
                vec![used; threads].into_iter().map(spawn).collect::<Result<_>>()?;
            let kept: Output = &mut |text| cutter.lock().write(text);
            let on_source = &|source: usize| cutter.lock().begin_files(source + 1);
            let outcome =
                job(FilterOutputs { kept: Some(kept), removed: None, on_source: Some(on_source) });
            // The workers end once the cutter is dropped.
            let cutter = cutter.into_inner();
            let outcome = outcome.and_then(|()| cutter.finish());
            let joined = workers
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            first_cause(joined.chain([outcome]))
        })?;
        drop(encoders);
        Ok(HeldFiles { files: turns.into_inner(), plan: self.plan })
    }

    /// Runs `job` on Parquet, and then copies the rows that it has kept of each file.
    #[cfg(feature = "parquet")]
    fn copy_rows(
        &self,
        copier: &RowCopier,
        job: impl FnOnce(FilterOutputs) -> Result<()>,
    ) -> Result<DirectoryFiles> {
        let (mut kept, mut files) =
            (copier.no_rows(), DirectoryFiles::new(&self.context, self.guard));
        job(FilterOutputs::of(&mut |text| kept.push(text)))?;
        copier.announce();
        for file in 0..self.plan.files.len() {
            if copier.is_parquet(file) {
                copier.write(Some(file), &kept, &mut |bytes| {
                    files.write(&self.plan, file, bytes, false)
                })?;
            }
            files.write(&self.plan, file, &[], true)?;
        }
        Ok(files)
    }

    /// Compresses and writes pieces until there are no more, and sends their buffers back.
    fn compress(
        &self,
        pieces: &Mutex<Receiver<Piece>>,
        used: Sender<Pages>,
        turns: &Turns<DirectoryFiles>,
    ) -> Result<()> {
        let (mut encoder, next) = (MemberEncoder::default(), || pieces.lock().recv());
        while let Ok(Piece { number, file, text, length, starts_file, ends_file }) = next() {
            // An empty file still needs a member, but an empty end of a file does not.
            let codec = self.plan.files[file].codec.filter(|_| length > 0 || starts_file);
            let bytes = encoder
                .encode(codec, &text[..length])
                .map_err(|cause| Error::io("compress", cause))?;
            let mut files = turns.take(number)?;
            files.write(&self.plan, file, bytes, ends_file)?;
            files.pass();
            let _ = used.send(text);
        }
        Ok(())
    }
}

/// Cuts the job's text into pieces, and sends them to be compressed.
struct PieceCutter<'a> {
    directory: &'a OutputDirectory,
    full: Sender<Piece>,
    empty: Receiver<Pages>,
    /// The piece that is being filled, once a file has begun.
    piece: Option<Piece>,
    /// How many files have begun, and how many pieces.
    files: usize,
    pieces: u64,
}

impl PieceCutter<'_> {
    /// Ends files and begins the next with their headers, until `count` have begun.
    fn begin_files(&mut self, count: usize) -> Result<()> {
        while self.files < count {
            self.send(true);
            self.files += 1;
            self.begin_piece(true)?;
            let OutputDirectory { header, layout, .. } = self.directory;
            match header {
                Some(header) => self.write(header)?,
                None => layout.print_header(self.files - 1, &mut |text| self.write(text))?,
            }
        }
        Ok(())
    }

    fn write(&mut self, mut text: &[u8]) -> Result<()> {
        self.directory.context.monitor.proceed()?;
        while !text.is_empty() {
            let piece = self.piece.as_mut().expect("a file has begun");
            let size = piece_size(self.directory.plan.files[piece.file].codec);
            let taken;
            (taken, text) = text.split_at(text.len().min(size - piece.length));
            piece.text[piece.length..][..taken.len()].copy_from_slice(taken);
            piece.length += taken.len();
            if piece.length == size {
                self.send(false);
                self.begin_piece(false)?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.begin_files(self.directory.plan.files.len())?;
        self.send(true);
        Ok(())
    }

    fn begin_piece(&mut self, starts_file: bool) -> Result<()> {
        let monitor = &self.directory.context.monitor;
        let text = loop {
            monitor.proceed()?;
            if let Ok(text) = self.empty.recv_timeout(STOP_CHECK_INTERVAL) {
                break text;
            }
        };
        self.piece = Some(Piece {
            number: self.pieces,
            file: self.files - 1,
            text,
            length: 0,
            starts_file,
            ends_file: false,
        });
        self.pieces += 1;
        Ok(())
    }

    fn send(&mut self, ends_file: bool) {
        if let Some(piece) = self.piece.take() {
            self.full.send(Piece { ends_file, ..piece }).expect("the receiver outlives the cutter");
        }
    }
}
