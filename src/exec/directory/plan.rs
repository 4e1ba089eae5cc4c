//! Names the output of each input, and refuses before any work those that would replace what they must not.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::scan::KeyScan;
use crate::input::{BlockScan, Codec, InputName};
use crate::message::display::quoted;
use crate::sys::fs::{self, Identity};
use crate::sys::memory::budget::Lease;

/// The heap bytes that a file takes besides its name. They cover its place in the checks, and later among the held files.
const MEMORY_PER_FILE: usize = size_of::<PlannedFile>() + size_of::<(Identity, usize)>();

pub struct PlannedFile {
    /// Where the file's path within the directory ends among those of all files.
    name_end: usize,
    pub codec: Option<Codec>,
    /// Whether the file will replace the input that it is made from.
    pub replaces_input: bool,
}

/// One output file for each file of a scan, in the same order.
pub struct DirectoryPlan {
    root: PathBuf,
    names: Vec<u8>,
    pub files: Vec<PlannedFile>,
    _lease: Lease,
}

impl DirectoryPlan {
    /// Plans the outputs of `printed` under `root`. `others` are the job's other inputs.
    pub fn new(
        context: &Context,
        root: &Path,
        printed: &BlockScan,
        others: &[KeyScan],
    ) -> Result<Self> {
        if root.as_os_str().is_empty() {
            return Err(Error::new(
                ErrorKind::Invalid,
                "cannot write to a directory with no name; write . for the current one",
            ));
        }
        let names = printed.files().filter_map(|source| source.relative_name());
        let (length, count): (usize, _) =
            (names.map(|name| name.as_os_str().len()).sum(), printed.files().count());
        let _lease = context.budget.lease_for_heap(length + count * MEMORY_PER_FILE)?;
        let (mut names, mut files) = (Vec::with_capacity(length), Vec::with_capacity(count));
        for source in printed.files() {
            let name = source.relative_name().ok_or_else(|| {
                refuse(
                    root,
                    format!(
                        "{} is no regular file, so its output has no name; save it to one",
                        source.info.name
                    ),
                )
            })?;
            if name.components().any(|part| !matches!(part, Component::Normal(_))) {
                let why =
                    format!("the name of {} leads out of it; unpack the archive", source.info.name);
                return Err(refuse(root, why));
            }
            names.extend_from_slice(name.as_os_str().as_bytes());
            files.push(PlannedFile {
                name_end: names.len(),
                codec: source.codec(),
                replaces_input: false,
            });
        }
        let mut plan = Self { root: root.into(), names, files, _lease };
        plan.check_names(printed)?;
        plan.check_replaced(printed, others)?;
        Ok(plan)
    }

    pub fn path(&self, file: usize) -> PathBuf {
        self.root.join(self.name(file))
    }

    fn name(&self, file: usize) -> &Path {
        let start = file.checked_sub(1).map_or(0, |previous| self.files[previous].name_end);
        Path::new(OsStr::from_bytes(&self.names[start..self.files[file].name_end]))
    }

    /// Fails if any output would replace its input.
    pub fn check_inputs_stay(&self) -> Result<()> {
        let Some(file) = self.files.iter().position(|file| file.replaces_input) else {
            return Ok(());
        };
        let why = "records move between the files, so a run that is cut short would lose some; name another directory";
        Err(refuse(&self.root, format!("{} is an input, and {why}", quoted(&self.path(file)))))
    }

    /// Fails if the job's other output, at `path`, is also one of these.
    pub fn check_apart_from(&self, path: &Path) -> Result<()> {
        let real = |path: &Path| {
            let parent =
                path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
            std::fs::canonicalize(path)
                .ok()
                .or_else(|| Some(std::fs::canonicalize(parent).ok()?.join(path.file_name()?)))
        };
        let ours = real(path);
        match (0..self.files.len()).any(|file| ours.is_some() && real(&self.path(file)) == ours) {
            true => Err(refuse(
                &self.root,
                format!("{} would be written twice; name another file", quoted(path)),
            )),
            false => Ok(()),
        }
    }

    /// Creates the directory, so that a bad one fails before the work.
    pub(super) fn create_root(&self) -> Result<()> {
        let check = |()| {
            fs::is_writable(&self.root).then_some(()).ok_or(io::ErrorKind::PermissionDenied.into())
        };
        fs::create_directories(&self.root).and_then(check).map_err(|cause| {
            Error::io_in_file(
                &format_args!("write to the directory {}", quoted(&self.root)),
                Some(&self.root),
                cause,
            )
        })
    }

    /// Fails if two outputs have one name, or one has the name of a directory that holds another.
    fn check_names(&self, printed: &BlockScan) -> Result<()> {
        let name = |file: u32| self.name(file as usize);
        let mut order = Vec::from_iter(0..self.files.len() as u32);
        order.sort_by_key(|&file| name(file));
        let Some(pair) = order.windows(2).find(|pair| name(pair[1]).starts_with(name(pair[0])))
        else {
            return Ok(());
        };
        let [one, other] = [pair[0], pair[1]].map(|file| input_name(printed, file as usize));
        let why = format!(
            "the outputs of {one} and {other} both need the name {}; name the directory above them, or rename one",
            quoted(name(pair[0]))
        );
        Err(refuse(&self.root, why))
    }

    /// Notes the outputs that replace their own input. Fails if one would replace another input or output.
    fn check_replaced(&mut self, printed: &BlockScan, others: &[KeyScan]) -> Result<()> {
        let mut replaced = Vec::with_capacity(self.files.len());
        for file in 0..self.files.len() {
            let path = self.path(file);
            let failed = |cause| {
                Error::io_in_file(&format_args!("write to {}", quoted(&path)), Some(&path), cause)
            };
            match fs::if_found(fs::metadata(&path)).map_err(failed)? {
                Some(old) if old.is_dir() => {
                    return Err(failed(io::ErrorKind::IsADirectory.into()));
                }
                Some(old) if old.permissions().readonly() => {
                    return Err(failed(io::ErrorKind::PermissionDenied.into()));
                }
                Some(old) if old.is_file() => replaced.push((Identity::of(&old), file)),
                _ => {}
            }
        }
        replaced.sort_unstable();
        if let Some(pair) = replaced.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let [one, other] = [pair[0].1, pair[1].1].map(|file| quoted(&self.path(file)));
            return Err(refuse(
                &self.root,
                format!("{one} and {other} are one file; remove the link"),
            ));
        }
        // An output may replace the file that it is made from, but not an archive of which that file is a member.
        let own = (printed.files().enumerate()).map(|(index, source)| {
            (Some(index).filter(|_| source.info.name.nesting() == 0), source)
        });
        let foreign =
            others.iter().flat_map(|keys| &keys.input.sources).map(|source| (None, source));
        for (index, source) in own.chain(foreign).filter(|_| !replaced.is_empty()) {
            let identity = source.info.name.path().and_then(|path| fs::metadata(path).ok());
            let found = identity
                .and_then(|it| replaced.binary_search_by_key(&Identity::of(&it), |it| it.0).ok());
            let Some(file) = found.map(|at| replaced[at].1) else { continue };
            if index != Some(file) {
                let why = format!(
                    "the output of {} would replace the input {}; name a directory that holds no other input",
                    input_name(printed, file),
                    source.info.name
                );
                return Err(refuse(&self.root, why));
            }
            self.files[file].replaces_input = true;
            printed.context.notifier.replaced_input.get_or_init(|| source.info.name.to_string());
        }
        Ok(())
    }
}

fn input_name(printed: &BlockScan, file: usize) -> &InputName {
    &printed.files().nth(file).expect("each output has an input").info.name
}

fn refuse(root: &Path, why: String) -> Error {
    Error::new(ErrorKind::Invalid, format!("cannot write to the directory {}: {why}", quoted(root)))
        .in_file(Some(root))
}
