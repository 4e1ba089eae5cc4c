//! Why a Parquet file cannot be read. The code that finds a fault does not know the file's name.

use std::fmt::Display;
use std::io;

use crate::context::{Context, LEAST_MEMORY};
use crate::error::{Error, ErrorKind};
use crate::input::decode::budget::PARTS_PER_LATE_WINDOW;
use crate::input::name::InputName;
use crate::input::read::read_error;
use crate::message::display::HumanBytes;

/// A buffer that grows is held twice for a moment, and what it holds is copied once more.
const COPIES: u64 = 3;

pub type ParquetResult<T> = Result<T, Box<ParquetFault>>;

pub enum ParquetFault {
    Damaged(String),
    /// The file is sound, but uses this, which is not read.
    Unsupported(String),
    /// The file does not suit the job. The text says why, and what to do.
    Unfit(String),
    /// The thing with this name takes so many bytes, which the budget lacks.
    Memory(&'static str, usize),
    Io(io::Error),
}

#[cold]
pub fn damaged(what: impl Display) -> Box<ParquetFault> {
    Box::new(ParquetFault::Damaged(what.to_string()))
}

#[cold]
pub fn unsupported(what: impl Display) -> Box<ParquetFault> {
    Box::new(ParquetFault::Unsupported(what.to_string()))
}

impl From<io::Error> for Box<ParquetFault> {
    fn from(cause: io::Error) -> Self {
        Box::new(ParquetFault::Io(cause))
    }
}

impl ParquetFault {
    pub fn explain(self, context: &Context, name: &InputName) -> Error {
        match self {
            Self::Damaged(what) => name.refuse(
                ErrorKind::Corrupt,
                format_args!("its Parquet data is damaged ({what}); get a whole copy of the file"),
            ),
            Self::Unsupported(what) => name.refuse(
                ErrorKind::Invalid,
                format_args!("it is Parquet with {what}; write it again without that"),
            ),
            Self::Unfit(why) => name.refuse(ErrorKind::Invalid, why),
            Self::Memory(what, bytes) => {
                let late = (bytes as u64).saturating_mul(COPIES * PARTS_PER_LATE_WINDOW);
                let cap = late.max(context.usable_cap).saturating_add(LEAST_MEMORY);
                let (size, remedy) = (HumanBytes(bytes as u64), context.advise_cap(cap));
                let fault = format!(
                    "its Parquet {what} takes {size}, more than the memory cap can spare; {remedy}"
                );
                name.refuse(ErrorKind::Memory, fault)
            }
            Self::Io(cause) => read_error(name, cause),
        }
    }
}
