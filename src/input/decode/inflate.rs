//! Decodes one gzip member, from its start or from an access point within it.
//!
//! This calls zlib's own interface, since no safe one tells where a deflate block ends or can start at a bit.

use std::ffi::{CStr, c_int, c_uint};
use std::io;

use libz_rs_sys as zlib;

use crate::sys::KIB;

const WINDOW_BITS: c_int = 15;
const WINDOW_SIZE: usize = 32 * KIB;
/// The length of a member's checksum and size.
const TRAILER: usize = 8;
/// The parts of the state that zlib reports after each call.
const UNUSED_BITS: c_int = 63;
const BETWEEN_BLOCKS: c_int = 128;

/// Returns the CRC-32 of some earlier bytes and then `bytes`, given the `earlier` bytes' own. That of no bytes is 0.
pub fn crc32(earlier: u32, bytes: &[u8]) -> u32 {
    // SAFETY: the pointer is valid for the length.
    unsafe { zlib::crc32_z(earlier.into(), bytes.as_ptr(), bytes.len()) as u32 }
}

/// A place between two deflate blocks, with the text that later blocks may refer back to.
pub struct AccessPoint {
    /// The number of bits that the decoder has read beyond the place.
    pub unused_bits: u64,
    pub window: Vec<u8>,
}

pub struct Inflater {
    stream: Box<zlib::z_stream>,
    stops_at_blocks: bool,
    /// The bytes of the trailer that zlib leaves unread, because it has not seen the member's header.
    trailer: usize,
    has_ended: bool,
    pub total_in: u64,
    pub total_out: u64,
}

// SAFETY: the stream owns its state, and its pointers to input and output are used only within one call.
unsafe impl Send for Inflater {}

impl Inflater {
    pub fn new() -> io::Result<Self> {
        // zlib expects a gzip header if 16 is added, and no header if the number is negative.
        Self::start(WINDOW_BITS + 16, 0)
    }

    /// Starts at an access point that lies `skipped_bits` into `first_byte`. Input goes on after that byte.
    /// The member's checksum is not checked, so the caller must check the text.
    pub fn resume(window: &[u8], first_byte: u8, skipped_bits: u8) -> io::Result<Self> {
        let mut inflater = Self::start(-WINDOW_BITS, TRAILER)?;
        let (stream, bits) = (&mut *inflater.stream, c_int::from(8 - skipped_bits));
        // SAFETY: the stream is initialised, and zlib copies the window.
        let codes = unsafe {
            [
                zlib::inflatePrime(stream, bits, (first_byte >> skipped_bits).into()),
                zlib::inflateSetDictionary(stream, window.as_ptr(), window.len() as c_uint),
            ]
        };
        if codes == [zlib::Z_OK; 2] { Ok(inflater) } else { Err(inflater.error()) }
    }

    fn start(window_bits: c_int, trailer: usize) -> io::Result<Self> {
        let (mut stream, size) = (Box::default(), size_of::<zlib::z_stream>() as c_int);
        // SAFETY: the default stream has an allocator and no state, and the version and size are zlib's own.
        if unsafe { zlib::inflateInit2_(&mut *stream, window_bits, zlib::zlibVersion(), size) }
            != zlib::Z_OK
        {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Ok(Self {
            stream,
            stops_at_blocks: false,
            trailer,
            has_ended: false,
            total_in: 0,
            total_out: 0,
        })
    }

    /// Decodes as much as fits, and returns whether the member has ended.
    pub fn inflate(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<bool> {
        let mut read = 0;
        if !self.has_ended {
            let stream = &mut *self.stream;
            let lengths =
                [input.len(), output.len()].map(|it| it.try_into().unwrap_or(c_uint::MAX));
            (stream.next_in, stream.next_out) = (input.as_ptr(), output.as_mut_ptr());
            [stream.avail_in, stream.avail_out] = lengths;
            let flush = if self.stops_at_blocks { zlib::Z_BLOCK } else { zlib::Z_NO_FLUSH };
            // SAFETY: the stream is initialised, and both pointers are valid for the lengths that it was given.
            self.has_ended = match unsafe { zlib::inflate(stream, flush) } {
                zlib::Z_OK | zlib::Z_BUF_ERROR => false,
                zlib::Z_STREAM_END => true,
                _ => return Err(self.error()),
            };
            read = (lengths[0] - stream.avail_in) as usize;
            let written = lengths[1] - stream.avail_out;
            // An empty block may take no new byte, and a call that does nothing would look like the end of the input.
            if (read, written) == (0, 0) && stream.data_type & BETWEEN_BLOCKS != 0 {
                return self.inflate(input, output);
            }
            self.total_out += u64::from(written);
        }
        let skipped = if self.has_ended { self.trailer.min(input.len() - read) } else { 0 };
        self.trailer -= skipped;
        self.total_in += (read + skipped) as u64;
        Ok(self.has_ended && self.trailer == 0)
    }

    /// Returns an access point if the last call stopped between two blocks. If not, makes the next call stop there.
    pub fn access_point(&mut self) -> Option<AccessPoint> {
        let state = self.stream.data_type;
        let is_at_point = self.stops_at_blocks && state & !UNUSED_BITS == BETWEEN_BLOCKS;
        self.stops_at_blocks = !is_at_point;
        is_at_point.then(|| {
            let (mut window, mut length) = (vec![0; WINDOW_SIZE], 0);
            // SAFETY: the stream is initialised, and its window is no larger than the buffer.
            unsafe { zlib::inflateGetDictionary(&*self.stream, window.as_mut_ptr(), &mut length) };
            window.truncate(length as usize);
            AccessPoint { unused_bits: (state & UNUSED_BITS) as u64, window }
        })
    }

    fn error(&self) -> io::Error {
        let mut words = String::from("deflate decompression error");
        if !self.stream.msg.is_null() {
            // SAFETY: zlib's messages are static strings that end in a NUL.
            let message = unsafe { CStr::from_ptr(self.stream.msg) };
            words = format!("{words}: {}", message.to_string_lossy());
        }
        io::Error::other(words)
    }
}

impl Drop for Inflater {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and is not used again.
        unsafe { zlib::inflateEnd(&mut *self.stream) };
    }
}
