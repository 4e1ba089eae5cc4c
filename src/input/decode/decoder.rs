//! The text of a compressed input of any number of members, with its window leased from the budget.
//!
//! Each member names its own codec and window, so the lease may grow in mid-stream. Zeros between
//! members are padding.

use std::fmt::Display;
use std::io::{self, Read};
use std::sync::Arc;

use lz4_flex::frame::FrameDecoder;

use super::budget::refuse_late_window;
use super::codec::{self, Codec, DecodeStatus, DecodeStep, Decompressor, MEMBER_HEAD};
use super::compressed_input::CompressedInput;
use super::inflate::{AccessPoint, Inflater};
use crate::context::Context;
use crate::error::ErrorKind;
use crate::input::info::{Detection, SourceInfo};
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::notices::InputNotices;
use crate::input::read::ByteStream;
use crate::notice::Notice;
use crate::sys::memory::budget::Lease;

/// The input that a decoder works on, and the job that it works for.
#[derive(Clone)]
pub struct DecoderOrigin {
    pub context: Context,
    pub name: InputName,
    pub detects: Detection,
    index: usize,
    input_notices: Arc<InputNotices>,
}

impl DecoderOrigin {
    pub fn new(layout: &InputLayout, source: &SourceInfo) -> Self {
        Self {
            context: layout.context.clone(),
            name: source.name.clone(),
            detects: source.detects,
            index: source.index as usize,
            input_notices: layout.input_notices.clone(),
        }
    }

    /// Makes the origin of a decoder that only looks at an input, and whose notices are dropped.
    pub fn of_probe(context: &Context, name: &InputName, detects: Detection) -> Self {
        Self {
            context: context.clone(),
            name: name.clone(),
            detects,
            index: 0,
            input_notices: Arc::default(),
        }
    }
}

/// What a decoder may do. Where it would have to do more, it fails with `WouldBlock`, and can be read again later.
#[derive(Clone, Copy, PartialEq)]
pub enum DecoderPriority {
    /// The text may not be needed, so the decoder gives no notice and leases no more than `allowance`.
    Ahead { allowance: usize },
    /// The text is read now. The decoder does not refuse a window, since those that run ahead may hold the memory.
    Head,
    /// No other decoder works on the input.
    Alone,
}

pub struct Decoder {
    origin: DecoderOrigin,
    pub priority: DecoderPriority,
    /// The text ends before a member that [starts](Codec::starts_member) this many bytes in or more, if both that
    /// member and the one before it have the first member's codec.
    pub stride: u64,
    first_codec: Codec,
    /// The memory that must be leased before the next step.
    needed: usize,
    input: CompressedInput,
    codec: Codec,
    engine: Option<Decompressor>,
    /// The decoder of an lz4 frame, in place of `engine`. It holds the input only while it reads.
    lz4: Option<Box<FrameDecoder<CompressedInput>>>,
    is_within_member: bool,
    /// Whether the latest member is a BGZF block.
    is_bgzf: bool,
    /// Whether the latest member has produced any text.
    has_written: bool,
    leases: Vec<Lease>,
    leased: usize,
}

impl Decoder {
    /// Decodes `bytes`, whose first member has `codec`.
    pub fn new(origin: DecoderOrigin, codec: Codec, bytes: ByteStream) -> Self {
        Self {
            origin,
            priority: DecoderPriority::Alone,
            stride: u64::MAX,
            first_codec: codec,
            needed: 0,
            input: CompressedInput::new(bytes),
            codec,
            engine: None,
            lz4: None,
            is_within_member: false,
            is_bgzf: false,
            has_written: false,
            leases: Vec::new(),
            leased: 0,
        }
    }

    /// Starts within a gzip member, at the place that `inflater` was made for.
    pub fn resume(&mut self, inflater: Inflater) {
        self.engine = Some(Decompressor::Gzip(inflater));
        (self.is_within_member, self.needed) = (true, codec::LEAST_MEMORY);
    }

    /// Returns the number of compressed bytes that have been used up.
    pub fn consumed(&self) -> u64 {
        self.input.consumed()
    }

    /// See [`Inflater::access_point`].
    pub fn access_point(&mut self) -> Option<AccessPoint> {
        match &mut self.engine {
            Some(Decompressor::Gzip(inflater)) if self.is_within_member => inflater.access_point(),
            _ => None,
        }
    }

    /// Reads more compressed bytes. Returns false at the end of the input.
    fn refill(&mut self) -> io::Result<bool> {
        self.origin.context.monitor.proceed().map_err(io::Error::other)?;
        self.input.refill()
    }

    /// Prepares to decode the next member. Returns false if only padding is left, or at the end of the stride.
    fn begin_member(&mut self) -> io::Result<bool> {
        loop {
            self.input.consume(self.input.unread().iter().take_while(|&&byte| byte == 0).count());
            if self.input.unread().len() >= MEMBER_HEAD || !self.refill()? {
                break;
            }
        }
        let head = self.input.unread();
        let head = &head[..head.len().min(MEMBER_HEAD)];
        if head.is_empty() {
            if self.is_bgzf && self.has_written {
                if let DecoderPriority::Ahead { .. } = self.priority {
                    return Err(io::ErrorKind::WouldBlock.into());
                }
                let DecoderOrigin { name, index, input_notices, .. } = &self.origin;
                input_notices.note_input(Notice::CutBgzf, *index, || name.to_string());
            }
            return Ok(false);
        } else if self.consumed() >= self.stride
            && self.codec == self.first_codec
            && self.codec.starts_member(head)
        {
            return Ok(false);
        }
        let codec = Codec::of(head).ok_or_else(|| self.refuse("is followed by other bytes"))?;
        if codec == Codec::Zstd && codec::needs_dictionary(head) {
            let fault = "needs a dictionary; pipe it through `zstd -dc -D DICTIONARY`";
            return Err(self.fail(ErrorKind::Invalid, fault));
        }
        (self.is_bgzf, self.has_written) = (codec::is_bgzf_block(head), false);
        let memory = codec.memory(head);
        // A new zstd decoder for each small frame would take longer than the frames.
        if (codec, self.codec) != (Codec::Zstd, Codec::Zstd) || memory > self.leased {
            self.engine = None;
        }
        (self.codec, self.needed, self.is_within_member) = (codec, memory, true);
        Ok(true)
    }

    /// Leases the memory that the next step needs, and makes the engine if there is none.
    fn prepare(&mut self) -> io::Result<()> {
        let (DecoderOrigin { context, name, .. }, memory) = (&self.origin, self.needed);
        if memory > self.leased {
            if matches!(self.priority, DecoderPriority::Ahead { allowance } if memory > allowance) {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            let refuse = |_| match self.priority {
                DecoderPriority::Alone => {
                    io::Error::other(refuse_late_window(context, name, self.codec, memory))
                }
                _ => io::ErrorKind::WouldBlock.into(),
            };
            self.leases.push(context.budget.lease(memory - self.leased).map_err(refuse)?);
            self.leased = memory;
        }
        if self.codec == Codec::Lz4 {
            self.lz4.get_or_insert_with(|| Box::new(FrameDecoder::new(CompressedInput::default())));
        } else if self.engine.is_none() {
            self.engine = Some(Decompressor::new(self.codec)?);
        }
        Ok(())
    }

    /// Reads from the current lz4 frame. At its end the decoder is dropped, with its buffers.
    fn read_lz4(&mut self, text: &mut [u8]) -> io::Result<usize> {
        let frame = self.lz4.as_mut().expect("it is prepared");
        std::mem::swap(frame.get_mut(), &mut self.input);
        let outcome = frame.read(text);
        std::mem::swap(frame.get_mut(), &mut self.input);
        if let Ok(0) = outcome {
            (self.lz4, self.is_within_member) = (None, false);
        }
        outcome.map_err(|cause| match self.input.failure.take() {
            Some(of_source) => of_source,
            None if cause.kind() == io::ErrorKind::UnexpectedEof => self.refuse("is cut short"),
            None => self.explain(cause),
        })
    }

    fn refuse(&self, fault: impl Display) -> io::Error {
        self.fail(ErrorKind::Corrupt, format_args!("{fault}; get a whole copy of the file"))
    }

    /// Reports a decoder's error as a lack of memory or as damage. zstd tells the two apart only in its message.
    fn explain(&self, cause: io::Error) -> io::Error {
        let words = cause.to_string();
        if !words.contains("memory") && !words.contains("llocat") {
            return self.refuse(format_args!("is damaged ({cause})"));
        }
        let tool = if self.codec == Codec::Zstd { "zstd --long=31" } else { self.codec.name() };
        let fault = format!(
            "needs more memory than the system gives ({cause}); pipe it through `{tool} -dc`"
        );
        self.fail(ErrorKind::Memory, fault)
    }

    fn fail(&self, kind: ErrorKind, fault: impl Display) -> io::Error {
        let DecoderOrigin { name, detects, .. } = &self.origin;
        let codec = if detects.is_wrapped { "zip" } else { self.codec.name() };
        io::Error::other(name.refuse(kind, format_args!("its {codec} data {fault}")))
    }
}

impl Read for Decoder {
    fn read(&mut self, text: &mut [u8]) -> io::Result<usize> {
        while !text.is_empty() && (self.is_within_member || self.begin_member()?) {
            self.prepare()?;
            let Some(engine) = &mut self.engine else {
                match self.read_lz4(text)? {
                    0 => continue,
                    read => return Ok(read),
                }
            };
            let step = engine.step(self.input.unread(), text);
            let DecodeStep { read, written, next } = step.map_err(|cause| self.explain(cause))?;
            self.input.consume(read);
            match next {
                DecodeStatus::MemberEnd => self.is_within_member = false,
                DecodeStatus::Memory(memory) => self.needed = memory,
                DecodeStatus::More if read + written == 0 && !self.refill()? => {
                    return Err(self.refuse("is cut short"));
                }
                DecodeStatus::More => {}
            }
            if written > 0 {
                self.has_written = true;
                return Ok(written);
            }
        }
        Ok(0)
    }
}
