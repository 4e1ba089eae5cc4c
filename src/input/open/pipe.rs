//! Looks into a compressed pipe without using up its bytes.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::context::Context;
use crate::error::Result;
use crate::input::archive::stream::SharedReader;
use crate::input::decode::encoding::Peeked;
use crate::input::name::InputName;
use crate::input::read::ByteStream;
use crate::sys::MIB;
use crate::sys::memory::budget::Lease;

/// The first block of every codec but lz4 ends within so many bytes.
const LONGEST_LOOK: usize = MIB;

/// Reads a pipe, and keeps what it has read.
struct Recorder {
    pipe: ByteStream,
    bytes: Vec<u8>,
    /// The error that the pipe has given, which `look` must not take for a fault of the bytes.
    failure: Option<io::Error>,
}

impl Read for Recorder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.pipe.read(buffer) {
            Ok(read) => {
                self.bytes.extend_from_slice(&buffer[..read]);
                if read == 0 {
                    self.pipe = Box::new(io::empty());
                }
                Ok(read)
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Err(cause),
            Err(cause) => Err(self.failure.insert(cause).kind().into()),
        }
    }
}

/// The bytes that a [`Recorder`] has kept, which are read again before the rest of the pipe.
struct RecordedBytes {
    bytes: Cursor<Vec<u8>>,
    _lease: Lease,
}

impl Read for RecordedBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

/// Lets `look` read the start of `pipe`, which then gives the same bytes again. `look` must drop its reader.
pub fn look_into<T>(
    context: &Context,
    name: &InputName,
    pipe: &mut Peeked,
    look: impl FnOnce(ByteStream) -> T,
) -> Result<T> {
    let rest = std::mem::replace(&mut pipe.rest, Box::new(io::empty()));
    let recorder = Arc::new(Mutex::new(Recorder { pipe: rest, bytes: Vec::new(), failure: None }));
    let limit = LONGEST_LOOK.max(context.budget.available() / 8);
    let seen = look(Box::new(
        Cursor::new(pipe.head.clone()).chain(SharedReader(recorder.clone()).take(limit as u64)),
    ));
    let recorder = Arc::into_inner(recorder).expect("the look has dropped its reader");
    let Recorder { pipe: rest, mut bytes, failure } = recorder.into_inner();
    failure.map_or(Ok(()), |cause| Err(name.unreadable(cause)))?;
    bytes.shrink_to_fit();
    let _lease = context.budget.lease(bytes.len())?;
    pipe.rest = Box::new(RecordedBytes { bytes: Cursor::new(bytes), _lease }.chain(rest));
    Ok(seen)
}
